"""A source file whose text means something to terminals, browsers and markup."""

TYPED = '// [red]x[/red] </script><img src=x onerror="alert(1)"> <!-- &amp; $title \x1b[2J\x07 字'
SHOWN = TYPED.replace("\x1b", "␛").replace("\x07", "␇")
NAME = "<b>[b]\x1b.cl"
SOURCE = f"kernel void k(global int *p) {{ *p = 1; }}\n{TYPED}\n"
