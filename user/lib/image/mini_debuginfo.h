/* SPDX-License-Identifier: GPL-2.0 */
/*
 * MiniDebugInfo, which Fedora and its relatives leave in stripped files: the section .gnu_debugdata
 * is an ELF file, compressed with xz, whose .symtab has the functions that .dynsym lacks.
 */
#ifndef RTIT_IMAGE_MINI_DEBUGINFO_H
#define RTIT_IMAGE_MINI_DEBUGINFO_H

/* A descriptor of the file inside @fd. Negative if there is none, or it is damaged or too large. */
int mini_debuginfo__open(int fd);

#endif
