/* Builds a file into the program. The Makefile must make the object depend on it. */
#pragma once

/* Defines `name` as the file's bytes, with a zero after them. The path starts at the build directory. The
 * label is global because link-time optimisation may move its users to another object file. */
#define EMBED_FILE(name, path)                                                                               \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #name "\n.hidden " #name "\n" #name                  \
            ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                                                \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */
