# A library with stubs, an ifunc, unwind information, links to debug files, and a Go table.
	.text
	.globl exported, __vdso_time
	.type exported, @function
exported:
	.cfi_startproc
	call imported@plt
	call chosen@plt
	ret
	.cfi_endproc
	.size exported, . - exported
	.type chosen, @gnu_indirect_function
chosen:	ret
	.size chosen, 1
.Lunnamed:
	.cfi_startproc
	.fill 32, 1, 0x90
	.cfi_endproc
__vdso_time:
	{disp32} jmp .Lunnamed
	.size __vdso_time, 5

	.section .gnu_debuglink
	.asciz "a.debug"
	.long 0
	.section .gnu_debugaltlink
	.asciz "../.dwz/a"
	.long 0x78563412

.if VARIANT
.if VARIANT == 1
	.section .gopclntab, "a"
.else
	.section .go.buildinfo, "a"
	.byte 0
	.section .data.rel.ro, "aw"
.endif
table:	.long 0xfffffff1, 0x08010000
	.quad 1, 1, 0, names - table, units - table, names - table, values - table, index - table
names:	.asciz "main.main"
units:	.long 0
values:	.byte 0, 2, 4, 16, 60, 0
index:	.long 0, record - index, 64
record:	.long 0, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0
.endif
