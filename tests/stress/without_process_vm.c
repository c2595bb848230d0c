/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* without_process_vm CMD...: runs CMD with process_vm_* forbidden, as some containers do. */
#include "rig/base.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };

	REQUIRE(argc > 1, "usage: %s CMD...", argv[0]);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
		perror("no seccomp filter can be set");
		return EXIT_SKIPPED;
	}
	REQUIRE(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 &&
			process_vm_writev(getpid(), NULL, 0, NULL, 0, 0) < 0,
		"the filter has no effect");
	execvp(argv[1], argv + 1);
	DIE("%s: %m", argv[1]);
}
