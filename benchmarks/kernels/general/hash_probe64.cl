// Looks 64-bit keys up in a table with linear probing. Zero marks a free slot.
ulong scramble(ulong key)
{
    key = (key ^ (key >> 33)) * 0xFF51AFD7ED558CCDul;
    key = (key ^ (key >> 33)) * 0xC4CEB9FE1A85EC53ul;
    return key ^ (key >> 33);
}

kernel void hash_probe64(global long *slots, global const ulong *keys, global const ulong *table,
                         ulong mask)
{
    size_t i = get_global_id(0);
    ulong key = keys[i], slot = scramble(key) & mask;
    while (table[slot] != key && table[slot] != 0)
        slot = (slot + 1) & mask;
    slots[i] = table[slot] == key ? (long)slot : -1;
}
