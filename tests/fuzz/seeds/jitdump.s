# A header, and then a record of each kind: lines, unwind, load, move and close.
.macro record type, time
	.long \type, 1f - . + 4
	.quad \time
.endm
	.long 0x4a695444, 1, 40, 62, 0, 1
	.quad 1, 0

	record 2, 10
	.quad 0x1000, 2, 0x1000, 5
	.asciz "a.js"
	.quad 0x1002, 6
	.asciz "\377"
1:	record 4, 11
	.quad 16, 8, 0, 0, 0
1:	record 0, 12
	.quad 0, 0x1000, 0x1000, 4, 1
	.asciz "JS:*go a.js:5:1"
	.long 0xc35d9055
1:	record 1, 13
	.quad 0, 0x2000, 0x1000, 0x2000, 4, 1
1:	record 3, 14
1:
