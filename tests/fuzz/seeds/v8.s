# Each of V8's versions and tiers, with and without positions. See ../v8.c.
.macro part
	.short 1f - . - 2
.endm
	.byte VARIANT % 3, 33, back - code, back - code, 3 - VARIANT / 12 * 3, VARIANT / 3 % 2 + 1
	part
code:	push %rbp
	mov %rsp, %rbp
	.fill 28, 1, 0x90
again:	jo first
	call code
back:	jz second
	jmp again
	leave
	ret
	nop
	jmp back
	int3
first:	nop
second:	nop
1:	part	# safepoints
	.long 0, 1, 0x91, 0
	.byte back - code, 2, 0, 0
1:	part	# positions
.if VARIANT / 6 % 2
	.uleb128 0, 4, 8, 1 << 32
.endif
1:	part	# inlined functions
	.quad 4, 1
1:	part	# translations
	.byte 14, 0, 1, 1, 1, 0, 0, 0, 0, 16, 0
	.byte 14, 11, 2, 2, 47, 1, 4, 2, 0, 0
1:	part	# damage
	.byte 6, 3, 2, 1
1:	part
	.byte 10, 9, 0
	.quad 0
1:
