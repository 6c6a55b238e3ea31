// SPDX-License-Identifier: GPL-2.0
/* A source file that two programs share. */
int sign(int x)
{
	if (x < 0)
		return -1;
	return 1;
}
