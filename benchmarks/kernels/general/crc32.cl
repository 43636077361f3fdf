// The CRC of each record, four bits at a time from a constant table.
constant uint TABLE[16] = {
    0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
    0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
};

kernel void crc32(global uint *sums, global const uchar *records, uint record_size)
{
    size_t id = get_global_id(0);
    global const uchar *record = records + id * record_size;
    uint crc = ~0u;
    for (uint i = 0; i < record_size; i++) {
        crc ^= record[i];
        crc = TABLE[crc & 15] ^ (crc >> 4);
        crc = TABLE[crc & 15] ^ (crc >> 4);
    }
    sums[id] = ~crc;
}
