softhca(1)

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

softhca - run programs on an emulated RDMA fabric, and inspect RDMA devices

# SYNOPSIS

*softhca run* [_option_...] [*--*] [_command_ [_argument_...]]++
*softhca explore* [*--runs* _n_ | *--faults*] [_option_...] [*--*] _command_ [_argument_...]++
*softhca status* [*-n* _name_] [*--json* | *--dot*]++
*softhca info* [_option_...] [_device_[*/*_port_]]++
*softhca watch* [*-n* _name_] [*--json*] [_device_[*/*_port_]]++
*softhca set* [*-n* _name_] _device_[*/*_port_] _key_*=*_value_...++
*softhca fault* [*-n* _name_] _device_[*/*_port_] _kind_ [_option_...]++
*softhca capture* [*-n* _name_ | *--sysfs* _folder_ | *--from* _file_] [*--anonymize*]++
*softhca* *--help* | *--version*

# DESCRIPTION

*softhca* gives unmodified libibverbs and librdmacm programs InfiniBand or RoCE
adapters, with no hardware, no root and no kernel module. The adapters and the
switches between them form a _fabric_.

*info*, *watch* and *capture* work on real adapters of any vendor too. Inside a
*run*, every subcommand acts on that run's fabric. Each takes *-h* or *--help*.

# RUN

Runs _command_, by default *$SHELL*, and its children on a fabric. The host's
own RDMA devices are hidden. Signals are passed on to _command_. When the last
run on a fabric ends, its process and its files are gone.

The default fabric has one device, _softhca0_, with one active 4X EDR
InfiniBand port.

*-f*, *--file* _file_
	Take the devices from a fabric file; see *softhca-fabric*(5).

*--devices* _n_
	The default fabric with _n_ devices.

*--roce*
	The default fabric with RoCE ports, on a host interface that has an
	address.

*--profile* _name_
	The default fabric with devices of this shape; it goes with *--devices* and
	*--roce*. A profile is a fabric file, and _share/softhca/profiles/_ has a
	copy that names the source of its values. Under each, regions and queues
	count against the process's own RLIMIT_MEMLOCK, and there is no CALC. A
	profile gives limits and identity, not a vendor's direct verbs, and takes
	away neither UC, XRC nor on-demand paging.

	*connectx-7*: NDR InfiniBand, 30 SGEs, 16 reads, messages of 1 GiB.

	*e810*: RoCE with an MTU of 1024, 101 inline bytes, 6 SGEs, 8 reads, no
	atomics and no SRQs.

	*weakest*: low values from several common adapters, to show what a program
	assumes. RoCE with an MTU of 1024, GIDs from slot 4 as in a container, 101
	inline bytes, 4 SGEs, 16 reads, messages of 1 GiB, one completion vector,
	no atomics, SRQs or memory windows, and a kernel without copy-on-fork.

*--without* _list_
	Act as an older kernel that lacks any of *port-speed*, *gid-ioctl*,
	*netlink*, *ioctl*, *calc* and *copy-on-fork*, with commas between them.
	Without the last, *ibv_is_fork_initialized*(3) does not say that fork
	support is unneeded, and a strict run warns of an *unsafe-fork*.

*--no-allowances*
	Do not wait for a program that is late, as hardware does not. By default a
	streaming UC or UD receiver gets 250 ms to post a receive, a listener gets
	250 ms to appear, and DISCONNECTED waits 100 ms for the last completions to
	be polled. *--explain* says when one of these waits saves a program.

*-n*, *--name* _name_
	Share the fabric with this user's other runs of that name, until the last
	ends. Without a name the fabric is private, also within another run. The
	first run's *-f*, *--devices*, *--roce*, *--profile*, *--without*,
	*--no-allowances*, *--strict*, *--seed* and *--fail-call* shape the fabric,
	as do the behaviours that it turns off. A later run may repeat them or leave
	them out; others are an error. A name has letters, digits, '\_', '.' and '-'.

*--host* _name_
	Show only the devices with that *host* in the fabric file, and use that
	host's addresses, and its rdma_cm, TCP and UDP ports.
	Within another run and with no option that names or
	shapes a fabric, this stays on the enclosing fabric.

*--explain*
	Print a line on stderr that names the cause of each refused verb, error
	completion and dropped message, and of a send that has waited a second for a
	receive. A line starts with the program and its pid; a refusal also names
	the thread, if that has a name of its own. Both ends hear of a remote error.
	If they are in different runs, the receiver's also hears of what was lost on
	the way to it. A QP that the program itself moves to ERR, as
	*rdma_disconnect*(3) does, is flushed in silence.

	Of lines that differ only in their numbers, the first is printed at once.
	The last is printed with their count after a second without one, every ten
	seconds while they go on, and at the end.

*--require-traffic*
	Exit with 125 if _command_ succeeded, but none of its processes sent or
	received a message. It catches a test suite that skipped its tests or fell
	back to TCP.

*--timeout* _seconds_
	If _command_ has not ended by then, say on stderr who waits for what, as
	*status* does, end _command_ and its descendants, and exit with 124. They
	get SIGTERM, and a second later SIGKILL. _seconds_ may have a fraction.

*--trace* _file_
	Write a line for each verb, rdma_cm call, work request, completion and
	event; *-* is stderr. Like the next two, this records all of the fabric's
	processes while this run lasts. If a file cannot be opened, is a program, or
	is another run's recording, _command_ does not start. If the disk fills up,
	the file ends there and _command_ runs on.

*--timeline* _file_
	Write the same as trace-event JSON, for Perfetto or chrome://tracing, with
	a track for each queue pair and an arrow for each message.

*--pcap* _file_
	Write the packets that would be on the wire, for *wireshark*(1). This needs
	libpcap.

*--snaplen* _n_
	Keep only the first _n_ bytes of each packet. 0, the default, keeps all.

*--seccomp*
	Also show the devices to programs that bypass glibc, such as Go, static and
	musl ones: their sysfs, device nodes and RDMA netlink, and the declared
	netdevs. Such programs cannot use verbs. This needs Linux 5.14 and no
	namespace, and slows each call on a path or a socket. Unless root starts the
	run, set-user-ID programs do not work in it.

*--mount-sysfs*
	Show such programs only _/sys/class_ and _/sys/bus/pci_, by mounts. Without
	root this needs unprivileged user namespaces, inside which set-user-ID
	programs do not work. Where neither option is allowed, point the program at
	*$SOFTHCA_SYSFS*.

*--provider rxe*
	Leave the devices to rdma-core's stock Soft-RoCE provider. That also
	happens, unasked, in a program that brings a libibverbs for which no
	softhca provider is installed.

*--real*
	Start no emulator, and use the softhca provider on the kernel's Soft-RoCE
	devices.

*--strict*
	Make the fabric as unkind as the specification allows, and check what
	_command_ does. A random seed picks about half of the _behaviours_, and is
	printed if the run fails. _Findings_ go to stderr, once for each place in
	the code. *softhca run --help* lists the names of both. Every run that joins
	a strict fabric is strict, and the findings of a run within another go to
	the outer one.

*--seed* _n_
	As *--strict*, with this seed.

*--allow* _name_[*@*_text_]
	Turn a behaviour or a finding off. With _text_, only the findings that have
	it in the function, source file or library of a frame. May repeat.

*--deny* _name_
	Make a warning an error. May repeat.

*--report* _file_
	Also write the findings as SARIF 2.1.0. Source files below the working
	directory get relative paths, so run it from the top of the repository.

*--fail-call* _id_
	Fail, once, the call that *explore --faults* has given this id. The run is
	strict, with no behaviours unless *--seed* is given.

*--allow*, *--deny* and *--report* need a strict run.

If the fabric's supervisor process dies, *run* ends _command_ and its
descendants and exits with 125. If *run* is killed, the kernel kills _command_.
As a container's first process, a run that started a named fabric waits for the
other runs to leave, since its exit would end the fabric.

# EXPLORE

Makes strict runs of _command_, each with the next seed and a fresh fabric,
until one fails: it exits with an error or draws an error finding. Each distinct
finding is printed once, and only the failing run's output is shown. *explore*
then runs that seed again with behaviours turned off, names those that the
failure needs, and prints a command that repeats it.

It takes the options of *run*, except *--real*. _command_ reads _/dev/null_.
Without *--timeout* a run may take ten minutes, and once one has passed, ten
times as long as the slowest that has and ten seconds more. Processes that a run
leaves behind are ended. Of a very long output, only the last 8 MiB or so are
shown. A recording, such as that of *--trace*, is of the run that failed. If
none did, and with the option *--faults*, it is of the last run.

*--runs* _n_
	Try at most _n_ seeds. The default is 20.

*--seed* _n_
	The first seed. The default is random.

*--faults*
	Instead, list each verb with the places that call it, and make one run for
	each in which that call fails once. _command_ may then exit with an error.
	A signal, a hang or an error finding is a failure, and all are shown.

# STATUS

Shows a fabric's processes and what their threads are doing; each queue pair
with its peer, state, traffic and queued requests; the rdma_cm ids; and the
faults, with any *--rate* and how often they have struck. Below these it says who
waits for what and since when, the likeliest causes of a hang first.

Outside a run and without *-n*, it lists this user's fabrics.

*-n*, *--name* _name_
	The fabric of *softhca run -n* _name_, in place of the enclosing run's. A
	name that no fabric has is an error, which lists those that are running.

*--json*
	Print one JSON object, with *ports*, *processes*, *qps*, *cqs*, *cm_ids*,
	*faults* and *waits*. The list of fabrics has such objects in *fabrics*.

*--dot*
	Print the hosts, switches, cables and connections for *dot*(1).

# INFO

Describes the devices, with their NUMA nodes and P_Keys. With _device_, it adds
the identity, capabilities, GIDs and the PCIe links up to the root. It warns of:

- A port that is stuck in INIT, or slower than its siblings of the same model.
- A bond member that is down, or that LACP has left out.
- An active InfiniBand port with no LID or no subnet manager, or whose P_Key slot
  0 is empty or has limited membership.
- An active RoCE port with no GID, or only link-local ones.
- A link that flaps, and an error counter that is saturated.
- A memlock limit that is too low: this process's, unless CAP_IPC_LOCK lifts it,
  or an emulated device's own.
- An adapter's PCIe link that is below its maximum, and any link up to the root
  that is slower than the port, or than all the ports behind it together.

Being down draws no warning, since many ports have no cable. The representors of
a device in switchdev mode, and management sub-devices such as smi0, are listed
but neither judged nor counted. Such a device's uplink is the port whose netdev
has a *phys_port_name* like p0, or else its last.

*-n*, *--name* _name_
	As for *status*. It neither starts that fabric nor keeps it running.

*--json*
	Print everything as one JSON object. What a device lacks is *null*. Each
	port has *warnings*, and so has the whole.

*--check*
	Exit with 1 if there is a warning, or if no port is active. With _device_
	or _port_, only that is judged, so a port that is named must be active.

*--min-gbps* _n_
	As *--check*, and each active port must have _n_ Gb/s. An unknown speed
	fails, unless the port's netdev is one that has none, as virtio's; that
	gets a note.

*--expect-ports* _n_
	As *--check*, and at least _n_ ports must be active. Those of virtual
	functions count too.

*--threshold* _name_*=*_value_
	Set when to warn; *none* is never. May repeat. _name_ is one of:

	An error counter, as *info* shows it: the highest count that is fine.
	Counts run from boot or their last reset. The default is 10 for
	*link_downed*, *link_error_recovery* and the netdev's *carrier_down_count*;
	the others warn only when saturated.

	*memlock*: the lowest limit that is fine. The default is 8MiB.

	*pcie_share*: how much a PCIe link must carry of the total of the ports
	behind it, in percent. The default is 100. Lower it for a host whose
	traffic goes from adapter to GPU within a PCIe switch, whose second port is
	a standby, or whose adapter is in two slots.

# WATCH

Prints a line for each event until it is interrupted. A change of a port's
effective speed is an event even where the kernel sends none; noticing it may then
take half a second, or two on InfiniBand.

A device that fails or leaves gives DEVICE_FATAL. One that arrives, returns or
recovers gives DEVICE_ADDED, and PORT_ACTIVE for each port that is active by
then. That comes at once where RDMA netlink or udev announces it, and otherwise
within a second.

*-n*, *--name* _name_
	As for *info*.

*--json*
	Print a JSON object a line, with *time*, *device*, *port*, *event* and
	*effective_mbps*.

# SET

Changes a running fabric, all keys or none, and raises the events that an
adapter would. It returns once verbs, sysfs and netlink all show the change. A
device with one port needs no _port_. _device_ may be _host_*:*_name_, or a
switch, which takes *state*, *phys_state*, *speed*, *width*, *counter* and
*present*. The far end of a port's cable follows it.

*-n*, *--name* _name_
	The fabric of *softhca run -n* _name_, in place of the enclosing run's.

The keys of a port:

*state=down*|*init*|*armed*|*active*
	The port's state. A port that is down loses its traffic.

*speed=*_speed_, *width=*_width_
	SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR; 1X, 2X, 4X, 8X or 12X.

*lid=*_n_, *mtu=*_bytes_, *pkey.*_index_*=*_n_
	The LID of an InfiniBand port, the MTU, and a slot of the P_Key table.

*gbps=*_n_, *max_gbps=*_n_|*none*
	The rate of a plain Ethernet link, and a cap on the effective speed.

*pace=true*|*false*
	Whether transfers take as long as the effective speed implies.

*member.*_name_*=up*|*down*
	A member of the port's bond.

*gid.*_index_*=*_address_[*,*_type_[*,*_netdev_]]|*none*
	A slot of the GID table. _type_ is *ib*, *roce-v1* or *roce-v2*.

*phys_state=*_state_
	*linkup* brings the port up. *polling*, *disabled* and the others of
	*softhca-fabric*(5) take it down, and are what it shows until it comes up.

*sm_lid=*_n_
	The subnet manager's LID, as an InfiniBand port has it.

*counter.*_name_*=*_n_|*+*_n_
	Sets or raises a counter, by its name in the port's _counters_ folder.

The keys of a device:

*pcie.speed=*_GT/s_, *pcie.width=*_lanes_
	The PCIe link retrains, to at most its maximum.

*present=true*|*false*
	Hot unplug, and return.

# FAULT

Arms a fault on a port of a running fabric, or on all of a device's ports.

*-n*, *--name* _name_
	As for *set*.

*--after* _n_
	Let _n_ matching operations succeed first.

*--count* _n_
	Then fail _n_ of them. The default is 1.

*--rate* _p_
	Or fail that share of them, as in *0.01* or *1%*, until the fault is
	cleared. Which ones fail is the same in every run.

*--qp* _n_, *--pid* _n_
	Match only this queue pair, or this process.

Kinds that count the sends leaving the port:

*drop*
	Lose one transmission. RC sends it again after its timeout.

*delay=*_ms_
	Hold a send for _ms_ milliseconds.

*wc=*_status_
	Complete a send with an error, such as *REM_ACCESS_ERR*.

*qp-fatal*, *device-fatal*
	Put the queue pair in the error state, or raise the device's fatal event.
	Without *--after*, at once.

Kinds that count the messages arriving at the port:

*rnr*
	Answer as if no receive were posted.

*cq-overrun*
	Overflow the receiver's completion queue.

Other kinds:

_verb_*=*_errno_
	Fail a call, as in *reg_mr=ENOMEM* or *modify_qp.rtr=EINVAL*. *softhca
	fault --help* lists the verbs. *ibvx_query_port_speed*(3) has fallbacks, so
	of the errors of *query_port_speed* only EIO and ENOLINK make it fail.

*addr-change*
	Give rdma_cm ids an address-change event, at once.

*clear*
	Disarm the faults, or those armed with that *--qp* or *--pid*.

# CAPTURE

Prints a fabric file that reproduces this host's RDMA devices. Each oddity in
sysfs costs a warning on stderr, never the device. No verb tells
*max_inline_data*, so a few QPs are made and destroyed to find it.

*-n*, *--name* _name_
	As for *info*.

*--sysfs* _folder_
	Read a saved _sys_ folder in place of _/sys_.

*--from* _file_
	Read output of any of *ibstat*, *ibv_devinfo* [*-v*] and *ibnetdiscover* [*-p*],
	as it was pasted into a report; *-* is stdin. Prompts, prose, Markdown fences, quoting
	with >, a host, number or time before each line, changed white space and a
	cut-off end do no harm. What cannot be read costs a warning with its line.
	With no device in it, the status is 2.

*--anonymize*
	Replace GUIDs, addresses and the names of hosts and switches, keeping their
	relations.

# EXIT STATUS

*run* exits with the status of _command_, or 128 plus the signal that ended it;
66 if it succeeds with an error finding; 124 after *--timeout*; 125 for its own
errors; 126 if _command_ cannot be run; 127 if it is not found.

*explore* exits with 0 if every run passed, with 1 if one failed, and with 125
for its own errors, if any run ended with 125, or if the first ended with 126 or
127. While a failure is being narrowed down, a run that ends with 125 counts as
that failure.

The other subcommands exit with 0, with 1 on failure, and with 2 on bad usage or
input.

# ENVIRONMENT

*SOFTHCA_RUNTIME_DIR*
	Where fabrics keep their folders. The default is _/dev/shm_, or _/tmp_ if
	that cannot be written. It must belong to the user or to root, and is made
	if it is missing. Containers that mount the same folder and run as the
	same user can share a named fabric.

*SOFTHCA_PROVIDER*
	Outside a run, *all* has an installed provider take the kernel's
	Soft-RoCE devices, as *--real* does; *none* has it take no device.

*SOFTHCA_COPY*
	*proc-mem* has the emulator copy only through _/proc/self/mem_, for a
	sandbox that kills a process that calls *process_vm_writev*(2).

*DEBUGINFOD_URLS*
	Servers that libdw asks for the debug information that a finding's frames
	lack. *run* waits for their answer, even past *--timeout*.

*NO_COLOR*
	Turns off colour, which is used only on a terminal.

*run* sets these for _command_:

*SOFTHCA_SYSFS*
	The fabric's sysfs tree as ordinary files, to use in place of _/sys_.

*SOFTHCA_FABRIC*, *SOFTHCA_SESSION*
	How a process finds its fabric.

*LD_PRELOAD*, *RDMAV_DRIVERS*, *ASAN_OPTIONS*
	The emulator's library, the provider, and *verify_asan_link_order=0* are
	added to what they hold.

# EXAMPLES

Run a test suite, and fail if it never used the adapter:

```
softhca run --require-traffic -- ctest
```

Run a server and a client in two terminals, and take the link down from a third:

```
softhca run -n lab ib_send_bw --run_infinitely
softhca run -n lab ib_send_bw --run_infinitely localhost
softhca set -n lab softhca0/1 state=down
```

Replay a cluster node on a laptop:

```
ssh node7 softhca capture > node7.yaml
softhca run -f node7.yaml softhca info
```

# SEE ALSO

*softhca-fabric*(5), *ibv_devinfo*(1), *rdma*(8), *rxe*(7)
