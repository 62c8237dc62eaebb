# One message of each type; see user/runtime/hotspot/jvmti/protocol.h.
.macro message type
	.long 2f - 1f, \type
1:
.endm

	message 0
	.quad 7, 2
	.long 4, 11, 0, 10
	.asciz "La/B;", "make", "B.java"
2:
.irp id, 1, 2
	message 1
	.quad \id, 0, 24
	.long 65536, 9, 2, \id - 1
	.quad 7, 5, 8, -1
	.asciz "[[La/B$$Lambda.0x01;", "main"
2:
.endr
	message 2
	.quad 0, -1
	.long 1, 1
2:	message 3
	.quad 1, 0
2:	message 4
	.quad 3
2:	message 6
	.long 0, 0
	.asciz "static field", ""
2:	message 6
	.long 1, 1
	.asciz "La/B;", "KEPT"
2:	message 7
	.quad 2, 2
2:	message 5
	.quad 1000, 5, 0
2:	message 8
2:
