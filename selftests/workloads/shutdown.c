// SPDX-License-Identifier: GPL-2.0
/* shutdown reboot|kexec: end this kernel at once, with every process still running. */
#include <err.h>
#include <linux/kexec.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD_ADDRESS (64UL << 20)

int main(int argc, char **argv)
{
	/* The next kernel only resets the machine: mov $0xcf9, %dx; mov $6, %al; out; hlt */
	static const unsigned char code[] = { 0x66, 0xba, 0xf9, 0x0c, 0xb0, 0x06, 0xee, 0xf4 };
	struct kexec_segment segment = { code, sizeof(code), (void *)LOAD_ADDRESS, 4096 };
	int kexec = argc == 2 && !strcmp(argv[1], "kexec");

	if (!getenv("RTIT_VM_CPU"))
		errx(2, "this is only for the emulated machine");
	if (!kexec && (argc != 2 || strcmp(argv[1], "reboot") != 0))
		errx(2, "usage: shutdown reboot|kexec");
	if (kexec && syscall(SYS_kexec_load, LOAD_ADDRESS, 1UL, &segment, KEXEC_ARCH_DEFAULT))
		err(1, "kexec_load");
	reboot(kexec ? RB_KEXEC : RB_AUTOBOOT);
	err(1, "reboot");
}
