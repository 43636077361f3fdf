"""The inspectors that follow the program counter."""

from gbetui.document.stages import Stage
from gbetui.model.explorer.explorer import Explorer
from gbetui.model.sheet import Inspector, Look, Room, Sheet
from gbetui.model.spans import Span
from gbetui.views.inspectors.pictures import Image, pictures_sheet
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.state.history import history_sheet
from gbetui.views.inspectors.state.lanes import lanes_sheet
from gbetui.views.inspectors.state.memory import memory_sheet
from gbetui.views.inspectors.state.operands import operands_sheet
from gbetui.views.inspectors.state.register_file import register_file_sheet
from gbetui.views.inspectors.state.scene import Scene
from gbetui.views.inspectors.state.stops import stops_sheet


def state_sheet(
    inspector: Inspector, scene: Scene, explorer: Explorer, look: Look, room: Room
) -> Sheet | None:
    """None for an inspector that has nothing to add to what it shows without a debugger."""
    match inspector:
        case Inspector.LANES:
            return lanes_sheet(scene, room)
        case Inspector.HISTORY:
            return history_sheet(scene, look.history, look.value, room)
        case Inspector.REGIONS if _is_at_counter(scene, explorer):
            return operands_sheet(scene, room)
        case Inspector.REGIONS:
            words = Span("lane numbers; t runs here", "warning", "run_to_cursor")
            return regions_sheet(explorer, room)._replace(caption=[words])
        case Inspector.VALUES:
            return register_file_sheet(scene, explorer, look.suffix, room)
        case Inspector.MEMORY:
            return memory_sheet(scene, look.memory, look.suffix, room)
        case Inspector.STOPS:
            return stops_sheet(scene, room)
        case Inspector.PICTURE:
            images = [
                Image(name, memory.data, scene.row_lengths.get(name, 0))
                for name, memory in scene.memories.items()
            ]
            return pictures_sheet(images, look.has_colour, room)
    return None


def _is_at_counter(scene: Scene, explorer: Explorer) -> bool:
    position = scene.thread.position
    running = Stage.REGS if scene.code.words else Stage.SELECT
    if position is None or scene.effect is None:
        return False
    return scene.code.row_of[position] in explorer.rows_at_cursor(running)
