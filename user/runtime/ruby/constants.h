/* What is the same in every version of Ruby so far. tools/layouts/ruby checks that. */
#pragma once

/* An object starts with its flags. */
#define TYPE_MASK 0x1f
#define TYPE_CLASS 0x02
#define TYPE_MODULE 0x03
#define TYPE_STRING 0x05
#define TYPE_ARRAY 0x07
#define INTERNAL_TYPE_MASK 0xf01f
#define TYPE_SPECIAL_VARIABLES 0x201a
#define TYPE_METHOD_ENTRY 0x601a
#define TYPE_ISEQ 0x701a
#define MIN_OBJECT_SIZE 40

#define STRING_IS_ON_HEAP 0x2000
#define STRING_LENGTH 16
#define STRING_POINTER 24
#define ARRAY_IS_EMBEDDED 0x2000
#define ARRAY_EMBEDDED 16
#define ARRAY_LENGTH 16
#define ARRAY_POINTER 32
#define ARRAY_LENGTH_SHIFT 15
#define ID_SERIAL_SHIFT 4

/* An execution context is the state of one fiber. */
#define CONTEXT_STACK 0
#define CONTEXT_STACK_WORDS 8
#define CONTEXT_FRAME 16
#define CONTEXT_TAG 24

#define CONTROL_PC 0
#define CONTROL_ISEQ 16
#define CONTROL_ENVIRONMENT 32

/* A frame points at the last of these three words. */
#define ENVIRONMENT_METHOD 0
#define ENVIRONMENT_PARENT 8
#define ENVIRONMENT_FLAGS 16
#define ENVIRONMENT_SIZE 24
#define ENVIRONMENT_TAG_MASK 3

#define FLAG_LOCAL 0x02
#define FLAG_FINISH 0x20
#define FLAG_NATIVE 0x80
#define MAGIC_MASK 0x7fff0001
#define MAGIC_METHOD 0x11110001
#define MAGIC_BLOCK 0x22220001
#define MAGIC_CLASS 0x33330001
#define MAGIC_TOP 0x44440001
#define MAGIC_C_METHOD 0x55550001
#define MAGIC_C_BLOCK 0x66660001
#define MAGIC_EVAL 0x77770001
#define MAGIC_RESCUE 0x78880001
#define MAGIC_DUMMY 0x79990001

#define SPECIAL_VARIABLES_METHOD 8
#define METHOD_DEFINITION 16
#define METHOD_OWNER 32
#define DEFINITION_FUNCTION 8
#define DEFINITION_ID 32
#define DEFINITION_SIZE 40

/* An iseq is a sequence of instructions: a method, a block, a class's body or a file. */
#define ISEQ_BODY_POINTER 16
#define ISEQ_HEADER_SIZE 24
#define BODY_CODE_WORDS 4
#define BODY_CODE 8
#define BODY_HEADER_SIZE 16
#define BODY_LOCATION 64
#define LOCATION_PATH 0
#define LOCATION_LABEL 16
#define LOCATION_FIRST_LINE 24
