"""The instruction bits of Xe-LP, Xe-HPG and Xe2, which share one layout with few exceptions."""
