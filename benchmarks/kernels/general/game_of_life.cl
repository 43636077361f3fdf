// One generation, on a board that wraps around.
kernel void game_of_life(global char *next, global const char *board, uint width, uint height)
{
    uint x = get_global_id(0), y = get_global_id(1);
    uint left = (x + width - 1) % width, right = (x + 1) % width;
    uint above = (y + height - 1) % height * width, below = (y + 1) % height * width;
    uint row = y * width;
    int neighbours = board[above + left] + board[above + x] + board[above + right]
                   + board[row + left] + board[row + right]
                   + board[below + left] + board[below + x] + board[below + right];
    next[row + x] = neighbours == 3 || (neighbours == 2 && board[row + x]);
}
