// Interprets one bytecode program on each input, with a private stack.
kernel void stack_vm(constant uchar *code, int length, global const int *in, global int *out)
{
    int stack[8], sp = 0, gid = get_global_id(0);
    stack[0] = in[gid];
    for (int pc = 0; pc < length; pc++) {
        switch (code[pc]) {
        case 0:
            stack[++sp] = code[++pc];
            break;
        case 1:
            stack[sp + 1] = stack[sp];
            sp++;
            break;
        case 2:
            sp--;
            stack[sp] += stack[sp + 1];
            break;
        case 3:
            sp--;
            stack[sp] *= stack[sp + 1];
            break;
        case 4:
            sp--;
            stack[sp] ^= stack[sp + 1];
            break;
        case 5:
            stack[sp] = -stack[sp];
            break;
        case 6:
            if (stack[sp] & 1)
                pc++;
            break;
        default:
            break;
        }
    }
    out[gid] = stack[sp];
}
