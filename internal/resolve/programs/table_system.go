package programs

import "guardrails/internal/effects"

const (
	sshCommandKeys = "proxycommand|localcommand|knownhostscommand|remotecommand|ssh_command"
	gitCommandKeys = "core.sshcommand|core.editor|core.pager|core.fsmonitor|core.askpass|core.gitproxy|sequence.editor|pager.*|" +
		"diff.external|diff.*.command|diff.*.textconv|*tool.*.cmd|merge.*.driver|filter.*.clean|filter.*.smudge|filter.*.process|" +
		"credential*.helper|gpg*.program|remote.*.uploadpack|remote.*.receivepack|interactive.difffilter"
	gitCommandVariables = "GIT_SSH_COMMAND GIT_SSH GIT_PROXY_COMMAND GIT_ASKPASS SSH_ASKPASS GIT_EXTERNAL_DIFF GIT_PAGER PAGER " +
		"GIT_EDITOR GIT_SEQUENCE_EDITOR EDITOR VISUAL"
)

var opensEditor = []Holder{{Variables: "EDITOR VISUAL KUBE_EDITOR SUDO_EDITOR SYSTEMD_EDITOR"}}

var utilities = []Program{
	// Programs that read.
	{Names: "echo printf pwd pushd popd test [ true false : export set unset read exit return break continue shift", Is: reader},
	{Names: "which type du df basename dirname realpath readlink date whoami id uname hostname nproc printenv seq", Is: reader},
	{Names: "cmp comm cut tr jq tac rev more column paste od hexdump strings md5sum sha1sum sha256sum shasum", Is: reader},
	{Names: "ls cd head wc stat file diff nl", Is: inspector},
	{Names: "cat", Is: inspector, Polls: "... *.log|*.output"},
	{Names: "tail", Is: inspector, Polls: "... *.log|*.output|*.out|/tmp/*"},
	{Names: "bat", Is: inspector, WritesUnnamed: "cache"},
	{Names: "less", Is: inspector, Holds: []Holder{{Variables: "LESSOPEN LESSCLOSE"}}},
	{Names: "tree", Is: inspector, WritesUnnamed: "-o"},
	{Names: "sed", Is: inspector, Writes: "-i|-I|--in-place", WritesUnnamed: "-i?*|--in-place=*"},
	{Names: "awk", Is: inspector, WritesUnnamed: "... *>*|*system*; -i|-f"},
	{Names: "grep egrep fgrep ag", Is: searcher},
	{Names: "rg", Is: searcher, Holds: []Holder{{Commands: "pre=", Others: "e="}}},
	{Names: "find", Is: searcher, Writes: "-delete", WritesUnnamed: "-fprint*|-fls"},
	{Names: "sort", Is: reader, WritesUnnamed: "-o|--output|-o*", Holds: []Holder{{Commands: "compress-program="}}},
	{Names: "uniq", Is: reader, WritesUnnamed: "* *"},
	{Names: "man", Holds: []Holder{{Commands: "P,pager=", Variables: "MANPAGER PAGER"}}},

	// Programs that change files.
	{Names: "rm unlink mkdir touch tee chmod truncate", Is: transparent},
	{Names: "cp mv ln", Is: transparent, WritesUnnamed: "-b|--backup"},
	{Names: "rmdir fd yq xxd", Is: utility},
	{Names: "patch", Is: utility, Unpacks: "!--dry-run"},
	{Names: "unzip", Is: utility, Unpacks: "!-l|-p|-t|-Z"},
	{Names: "7z 7za 7zz", Unpacks: "x|e"},
	{Names: "zip", Holds: []Holder{{Commands: "unzip-command="}}},
	{Names: "split", Holds: []Holder{{Commands: "filter="}}},
	{Names: "tar bsdtar", Is: utility, Unpacks: "x*; -x*|-zx*|--extract", Holds: []Holder{{
		Commands: "I,use-compress-program= to-command= F,info-script,new-volume-script= rsh-command=",
		Settings: "checkpoint-action=", Keys: "exec", Others: "checkpoint? f= C= T= X=",
	}}},
	{Names: "crontab visudo sudoedit sops", Holds: opensEditor},

	// Disks.
	{Names: "newfs newfs_apfs newfs_hfs newfs_msdos newfs_exfat newfs_udf", Wipes: "!-n"},
	{Names: "mkfs mke2fs mkswap mkdosfs mkntfs blkdiscard ddrescue", Wipes: "!-n"},
	{Names: "wipefs", Wipes: "-a|--all|-o|--offset !-n|--no-act"},
	{Names: "fdisk gdisk sfdisk cfdisk", Wipes: "!-l|--list|-d|--dump|-s|-J|--json"},
	{Names: "sgdisk", Wipes: "-Z|-z|-o|-n|-d|--zap*|--clear|--new|--delete"},
	{Names: "parted", Wipes: "... mklabel|mktable|mkpart|rm|resizepart"},
	{Names: "cryptsetup nvme", Wipes: "luksFormat|erase|luksErase|format|sanitize"},
	{Names: "badblocks hdparm", Wipes: "-w|--security-erase*"},
	{Names: "pvcreate pvremove", Wipes: always},
	{Names: "mdadm", Wipes: "-C|--create|--zero-superblock"},
	{Names: "lvremove", Wipes: always, Erases: "!-t|--test|--version"},
	{Names: "vgremove", Erases: "!-t|--test|--version"},
	{Names: "zpool", Wipes: "create|labelclear !-n", Destroys: "destroy"},
	{Names: "zfs", Destroys: "destroy"},

	// Version control.
	{Names: "bfg", PrunesHistory: always},
	{Names: "hg svn jj sl", IsVersionControl: true},
	{
		Names: "git", Is: utility, IsVersionControl: true, PrintsSecret: "credential fill; credential-* get", Configures: gitSettings,
		RunsHooks:     "commit|push|pull|merge|rebase|checkout|switch|cherry-pick|revert|am|bisect|hook|worktree",
		PrunesHistory: "gc|prune|repack|filter-repo|filter-branch; reflog expire|delete|drop; maintenance run",
		Reads: `status|log|show|diff|blame|grep|ls-files|ls-tree|rev-parse|rev-list|describe|shortlog|cat-file|merge-base|check-ignore !--output;
			stash|worktree list; branch --show-current|--list|-vv|-v|-a|-r !-d|-D|--delete|-m|-M|-f`,
		Holds: []Holder{
			{Commands: "upload-pack= receive-pack=", Settings: "c,config=", Keys: gitCommandKeys, Others: "m=", Variables: gitCommandVariables},
			{Use: "difftool", Commands: "x,extcmd="},
			{Use: "clone", Commands: "u=", Others: "b= o= c="},
			{Use: "push|archive|ls-remote", Commands: "exec="},
			{Use: "grep", Commands: "O,open-files-in-pager?", Others: "e="},
		},
		Deploys: "push heroku*|dokku*|prod|production !-n",
	},

	// Processes and jobs.
	{Names: "sleep", Is: transparent | effects.Sleeps},
	{Names: "wait", Is: effects.Sleeps, Polls: always},
	{Names: "ps pgrep lsof", Is: reader, Polls: always},
	{Names: "watch jobs journalctl nvidia-smi squeue sacct sstat sinfo qstat bjobs bpeek condor_q showq atq lpstat", Polls: always},
	{Names: "scontrol", Polls: "show"},
	{Names: "tmux", Polls: "capture-pane"},
	{Names: "systemctl", Polls: "is-active", Holds: opensEditor},

	// The network.
	{Names: "curl wget", Polls: "... */health*|*/status|*/status[/?]*|*/ready*|*/ping|*/jobs/*"},
	{Names: "nc", Polls: "... -z*|-vz"},
	{Names: "ssh autossh ssh-copy-id sshfs", Holds: []Holder{{Settings: "o=", Keys: sshCommandKeys, Variables: "SSH_ASKPASS"}}},
	{
		Names: "scp sftp",
		Holds: []Holder{{Commands: "S= D=", Settings: "o=", Keys: sshCommandKeys, Others: "i= F= J=", Variables: "SSH_ASKPASS"}},
	},
	{
		Names: "pssh parallel-ssh pdsh clush", Guest: &Guest{When: always, From: 1, OverSSH: true},
		Options: "h,hosts= H,host= l,user= p= t= w= g= x= o= O= R= f= u=",
	},
	{Names: "tailscale", Guest: &Guest{When: "ssh", From: 3, OverSSH: true}, Options: "socket= i= l= o= p= L= R="},
	{Names: "ssh-keygen", Configures: sshSettings},
	{Names: "mosh", Holds: []Holder{{Commands: "ssh="}}},
	{Names: "rsync", Holds: []Holder{{Commands: "e,rsh= rsync-path=", Others: "f= M= T=", Variables: "RSYNC_RSH RSYNC_CONNECT_PROG"}}},
	{Names: "borg", Holds: []Holder{{Commands: "rsh=", Variables: "BORG_RSH BORG_PASSCOMMAND"}}},
	{Names: "restic", Holds: asksForPassword},
	{Names: "yt-dlp youtube-dl", Holds: []Holder{{Commands: "exec="}}},
	{Names: "certbot", Holds: []Holder{{Commands: "pre-hook= post-hook= deploy-hook="}}},
	{Names: "croc wormhole", Uploads: "send"},
	{Names: "pastebinit", Uploads: always},

	// Stores of secrets.
	{Names: "security", PrintsSecret: "find-generic-password|find-internet-password -w|-g; dump-keychain; export"},
	{Names: "secret-tool", PrintsSecret: "lookup"},
	{Names: "op", PrintsSecret: "read; item get --reveal"},
	{Names: "pass", PrintsSecret: "show"},
	{Names: "vault", PrintsSecret: "kv get; read; print token"},
	{Names: "gpg", PrintsSecret: "--export-secret-keys|--export-secret-key|--export-secret-subkeys"},

	// The system's packages.
	{Names: "brew", PrintsCache: "--cache", Erases: "uninstall|remove|rm --zap"},
	{Names: "choco", Publishes: "push"},
}

var asksForPassword = []Holder{{Commands: "password-command=", Variables: "RESTIC_PASSWORD_COMMAND RCLONE_PASSWORD_COMMAND"}}

// wrappers run the command that follows their own arguments.
var wrappers = []Program{
	{Names: "sudo", Is: launcher | reader, Wraps: 1, Options: sudoOptions, Holds: []Holder{{Variables: "SUDO_ASKPASS"}}},
	{Names: "doas pkexec run0", Wraps: 1, Options: sudoOptions},
	{Names: "env command xargs", Is: launcher | reader},
	{Names: "nohup", Is: launcher | reader, Wraps: 1},
	{Names: "time", Is: launcher | reader, Wraps: 1, Options: "f,format= o,output=", WritesUnnamed: "-o|--output"},
	{Names: "timeout", Is: launcher | reader, Wraps: 2, Options: "s,signal= k,kill-after="},
	{Names: "nice", Is: launcher | reader, Wraps: 1, Options: "n,adjustment= c,class="},
	{Names: "ionice", Wraps: 1, Options: "n,adjustment= c,class="},
	{Names: "builtin setsid noglob nocorrect busybox toybox unbuffer chronic proxychains proxychains4 torsocks xvfb-run", Wraps: 1},
	{Names: "cross-env fakeroot shx microk8s k3s rtk firejail eatmydata entr valgrind prlimit", Wraps: 1},
	{Names: "taskset chrt chroot gosu", Wraps: 2},
	{Names: "exec", Wraps: 1, Options: "a="},
	{Names: "stdbuf", Wraps: 1, Options: "i,input= o,output= e,error="},
	{Names: "strace ltrace", Wraps: 1, Options: "o= e= p= s="},
	{Names: "systemd-run", Wraps: 1, Options: "u,unit= p,property= E,setenv= user"},
	{Names: "nsenter", Wraps: 1, Options: "t,target= S,setuid= G,setgid= W,wdns="},
	{Names: "unshare", Wraps: 1, Options: "S,setuid= G,setgid= R,root= w,wd,chdir= propagation= setgroups= map-user= map-group="},
	{Names: "setpriv", Wraps: 1, Options: "reuid= regid= ruid= rgid= euid= egid= groups= inh-caps= ambient-caps= bounding-set="},
	{Names: "sshpass", Wraps: 1, Options: "p= f= d="},
	{Names: "caffeinate", Wraps: 1, Options: "t= w="},
	{Names: "sandbox-exec", Wraps: 1, Options: "f= n= p= D="},
	{Names: "taskpolicy", Wraps: 1, Options: "c= d= g= t= l= p= S="},
	{Names: "dtruss", Wraps: 1, Options: "p= n= t= b="},
	{Names: "lockf", Wraps: 2, Options: "t="},
	{Names: "spring lvm", Forwards: always},
	{Names: "sh bash zsh dash", Is: launcher},
	{Names: "make", Is: launcher, RunsTasks: true, Builds: "all", Tests: "check"},
	{Names: "just task go-task mise", Is: launcher, RunsTasks: true},
}

const sudoOptions = `u,user= g,group= C,close-from= D,chdir= h,host= p,prompt= R,chroot= r,role= T,command-timeout= t,type= U,other-user=
	s,shell i,login preserve-env?`
