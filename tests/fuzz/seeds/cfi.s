# Two functions with most kinds of call frame instruction, and with expressions.
	.cfi_startproc
	.cfi_personality 0x1b, second
	.skip 4
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	.cfi_remember_state
	.skip 4
	.cfi_def_cfa_register %rbp
	.cfi_register %rbx, %rax
	.cfi_val_offset %r12, 8
	.skip 4
	.cfi_restore_state
	.cfi_restore %rbp
	.skip 4
	.cfi_undefined %rip
	.skip 4
	.cfi_endproc
second:
	.cfi_startproc
	.cfi_signal_frame
	# This is the CFA of a PLT entry.
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	# rbx is at *(rsp + 8) + 16.
	.cfi_escape 0x10, 3, 5, 0x77, 8, 0x06, 0x23, 16
	.skip 16
	.cfi_endproc
