"""What the compiler recorded as it worked: its reasons, its passes and the control-flow graph."""
