/* Seccomp filters that make system calls fail, in the calling thread and those that it starts. */
#pragma once

#define LINUX(major, minor) ((major) * 100 + (minor))

/* System call `number` fails with errno `error`. */
void deny_syscall(int number, int error);

/* The same, but only when the argument at `index` equals `value`. */
void deny_syscall_with_argument(int number, int index, unsigned value, int error);

/* Each system call of dusk or libc that Linux `version` lacks fails as it does on that kernel. */
void deny_syscalls_newer_than(int version);
