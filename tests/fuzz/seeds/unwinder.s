# A function that has called itself, with its unwind information. See ../unwinder.c.
	.byte VARIANT
	.short end - code
code:	push %rbp
	mov %rsp, %rbp
	push %rbx
	sub $24, %rsp
	test %edi, %edi
	jz back
	call code
back:	add $24, %rsp
	pop %rbx
	pop %rbp
	ret
	.fill 32 - (back - code) - 7, 1, 0xcc
end:
	.short frames_end - common
common:	.long entry - . - 4, 0
	.byte 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1
entry:	.long frames_end - . - 4, . - common, -32 - (. - common), 32
	.byte 0, 0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6
	# The same again as expressions.
	.byte 0x45, 0x0f, 4, 0x76, 8, 0x38, 0x22, 0x10, 3, 3, 0x76, 0x78, 0x06
frames_end:

	# pc, r15 to r8, rsp, rbp and the rest.
	.byte 0, 9
	.fill 8, 2, 2
	.byte 1, 0, 1, 4
	.fill 6, 2, 2
	# Three frames.
.irp caller, 10, 16, 22
	.fill 4, 2, 2
	.byte 1, \caller, 0, back - code
.endr
