"""The names and numbers that make an ELF file a zebin."""

ELF_TYPE = 1
ELF_MACHINE = 205
OLDER_ELF_TYPE = 0xFF12  # its machine field holds the product

TEXT_PREFIX = ".text."
INFO = ".ze_info"
INFO_TYPE = 0xFF000011
SIGNATURES = ".misc.gbetui"  # ours; the driver ignores it
MISC_TYPE = 0xFF000014

DEVICE_NOTES = ".note.intelgt.compat"
NOTE_OWNER = b"IntelGT\0"
PRODUCT_NOTE = 1
CORE_NOTE = 2
IP_VERSION_NOTE = 6
