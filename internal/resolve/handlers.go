package resolve

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"guardrails/internal/resolve/programs"
)

// handler follows the arguments of a program whose work takes code to describe. The plain facts are in package programs.
type handler struct {
	names string
	// does records the effects of a call and returns its output.
	does func(*call) string
	// options lists those that matter or take a value; see programs.ReadOptions.
	options string
	// inOrder is for programs whose operands are another command.
	inOrder bool
}

const (
	grepOptions = `e,regexp= f,file= m,max-count= A,after-context= B,before-context= C,context= d,directories= include= exclude=
		exclude-dir= q,quiet,silent c,count l,files-with-matches L,files-without-match v,invert-match o,only-matching r,R,recursive color?
		G,basic-regexp E,extended-regexp F,fixed-strings P,perl-regexp i,y,ignore-case w,word-regexp x,line-regexp h,no-filename`
	ripgrepOptions = `e,regexp= f,file= m,max-count= A,after-context= B,before-context= C,context= g,glob,iglob,include= t,type=
		T,type-not= r,replace= M,max-columns= j,threads= max-depth= color= sort= q,quiet,silent c,count count-matches l,files-with-matches
		files-without-match files v,invert-match o,only-matching F,fixed-strings P,pcre2,perl-regexp i,ignore-case S,smart-case
		w,word-regexp x,line-regexp u,unrestricted .,hidden no-ignore I,no-filename`
	curlOptions = `o,output= O,remote-name remote-name-all output-dir= d,data,data-ascii,data-binary,data-urlencode,json= data-raw,form-string=
		F,form= T,upload-file= H,header= u,user= b,cookie= oauth2-bearer= url= url-query= A,user-agent= e,referer= X,request= w,write-out=
		m,max-time= connect-timeout= retry= retry-delay= x,proxy= c,cookie-jar= D,dump-header= K,config= E,cert= key= cacert= netrc-file=
		netrc r,range= C,continue-at= resolve= unix-socket= proto= aws-sigv4= limit-rate= max-redirs= head`
	wgetOptions = `O,output-document,output= P,directory-prefix,output-dir= post-data,body-data,form-string= post-file,body-file,upload-file=
		header= o= a= t,tries= T,timeout= U,user-agent= user= password= method= i,input-file= spider`
	sshOptions       = `B= b= c= D= E= e= F= I= i= J= L= l= m= O= o= p= Q= R= S= W= w=`
	containerOptions = `e,env= env-file= u,user= w,workdir= H,host= context= f,file= p,project-name= profile= project-directory= index=
		n,namespace= c,container= kubeconfig= detach`
	copyOptions = `t,target-directory= T,no-target-directory S,suffix= r,R,a,archive,recursive s,symbolic n,no-clobber`
)

// commonHandlers are joined by the smaller tables that init adds.
func commonHandlers() []handler {
	return []handler{
		// The shell's own commands.
		{names: "cd pushd", does: changeDirectory},
		{names: "popd", does: popDirectory},
		{names: "echo print", does: echo},
		{names: "printf", does: printf, options: "v=", inOrder: true},
		{names: "read mapfile readarray", does: readInput, options: "p= d= n= N= u= a="},
		{names: "set", does: setOptions},
		{names: "shift", does: shift},
		{names: "unset", does: unset},
		{names: "export declare typeset", does: exportWords},
		{names: "eval", does: evalWords},
		{names: "trap", does: trap, inOrder: true},
		{names: "alias", does: alias},
		{names: "source .", does: sourceFile, inOrder: true},
		{names: "test [", does: test},
		{names: "getopts", does: getopts, inOrder: true},
		{names: ": true", does: ends(success)},
		{names: "false", does: ends(failure)},
		{names: "exit", does: stops(exiting)},
		{names: "return", does: stops(returning)},
		{names: "break", does: stops(breaking)},
		{names: "continue", does: stops(continuing)},
		{names: "sleep wait", does: silent},

		// Programs whose output can be told.
		{names: "pwd", does: func(c *call) string { return c.dir + "\n" }},
		{names: "yes", does: func(c *call) string { return cmp.Or(strings.Join(c.words, " "), "y") + "\n" }},
		{names: "whoami logname", does: func(c *call) string { return c.Variable("USER")[0] + "\n" }},
		{names: "date uuidgen seq nproc", does: freshName},
		{names: "hostname uname id", does: machineFact},
		{names: "mktemp", does: mktemp, options: "p,tmpdir= suffix="},
		{names: "dirname basename", does: pathPart},
		{names: "realpath readlink", does: realPath},
		{names: "which", does: which},
		{names: "printenv", does: printVariables},
		{names: "ls", does: list, options: "d,directory I,ignore="},

		// Programs that run another.
		{names: "env", does: env, inOrder: true, options: "u,unset= C,chdir= S,split-string= P= i,ignore-environment"},
		{names: "command", does: commandBuiltin, inOrder: true},
		{names: "flock", does: flock, inOrder: true, options: "w,timeout= E="},
		{names: "su sg runuser nix-shell", does: commandOption, options: "c,run,command= s,shell= u,user= g,group="},
		{names: "watch", does: shellWords, inOrder: true, options: "n,interval="},
		{
			names: "hyperfine", does: eachScript,
			options: "p,prepare,s,setup,c,cleanup,conclude,script= n,command-name= w,warmup= r,runs= S,shell=",
		},
		{names: "at batch", does: func(c *call) string { return c.fork().Script(c.stdin, "") }},
		{names: "tmux screen", does: multiplexer},
		{
			names: "xargs", does: xargs, inOrder: true,
			options: "I,J= i,replace? n,max-args= P,max-procs= L= d,delimiter= a,arg-file= s,max-chars= E= R= S= process-slot-var=",
		},
		{names: "parallel", does: parallel, inOrder: true, options: "j,jobs= I= n= N="},
		{names: "find", does: find},
		{names: "fd fdfind", does: fd},
		{names: "ssh mosh", does: ssh, inOrder: true, options: sshOptions},
		{names: "pssh parallel-ssh pdsh clush", does: parallelSSH, inOrder: true, options: "h,hosts= H,host= l,user= p= t= w= g= x= o= O="},
		{names: "adb", does: adb, inOrder: true, options: "s= t= H= P= L="},
		{names: "lxc incus multipass pct", does: guestExec},
		{names: "ansible", does: ansible, options: "a,args= m,module-name= i,inventory= u,user= l,limit= e,extra-vars= C,check"},
		{names: "docker podman nerdctl docker-compose podman-compose kubectl oc", does: container, inOrder: true, options: containerOptions},

		// Interpreters.
		{names: "sh bash zsh dash ksh ash mksh fish csh tcsh", does: runShell, inOrder: true, options: "o= O= rcfile= init-file= c,command"},

		// Programs that pass their input or files on.
		{names: "cat bat batcat less more zcat gzcat bzcat xzcat zstdcat lz4cat pv", does: concatenate},
		{names: "head tail", does: excerpt, options: "n,lines= c,bytes="},
		{names: "sort uniq tac shuf", does: excerpt, options: "k,key= t= n o,output="},
		{names: "nl fold fmt column paste pr expand strings od hexdump diff sdiff comm join envsubst", does: transform},
		{names: "iconv", does: transform, options: "f,from-code= t,to-code="},
		{names: "vi vim nvim view nano colordiff pygmentize hexyl hd look", does: transform},
		{
			names: "gzip gunzip pigz bzip2 bunzip2 xz unxz zstd unzstd brotli", does: compress,
			options: "c,to-stdout,stdout d,decompress f,force o,output= S,suffix= l,list t,test T,threads=",
		},
		{names: "tr rev", does: translate},
		{names: "base64 base32 basenc xxd uudecode", does: recode, options: "d,D,r,revert,decode w,wrap= i,input? o,output="},
		{names: "openssl", does: openssl},
		{names: "gpg age", does: recode, options: "d,decrypt,decode o,output= r,recipient= i,identity= passphrase= passphrase-file="},
		{names: "cut", does: cut, options: "d,delimiter= f,fields= c,b,bytes,characters="},
		{names: "grep egrep fgrep zgrep", does: filtering(grep), options: grepOptions},
		{names: "rg ag ack", does: filtering(grep), options: ripgrepOptions},
		{names: "sed", does: filtering(sed), options: "e,expression= f,file= i,I,in-place? n,silent,quiet"},
		{names: "awk mawk", does: filtering(awk), options: "F= v= f,file="},
		{names: "jq yq", does: query, options: "f,from-file= indent= i,in-place"},
		{names: "tee sponge", does: tee, options: "a,append"},
		{names: "guardrailsctl", does: ownCommand, options: "session= project= since= state-dir= config-dir= h,help"},
		{names: "apply_patch applypatch", does: applyPatch, inOrder: true},

		// Programs that change files.
		{names: "rm srm", does: remove, options: "r,R,recursive f,force help version"},
		{names: "unlink", does: remove},
		{names: "rimraf del-cli", does: removeTree},
		{names: "shred truncate", does: overwrite, options: "n,iterations= s,size= r,reference="},
		{names: "mkdir touch mkfifo", does: create, options: "m,mode= t= d,date= r,reference="},
		{names: "cp", does: copyFiles, options: copyOptions},
		{names: "install", does: copyFiles, options: copyOptions + " m,mode= o,owner= g,group="},
		{names: "mv", does: move, options: copyOptions},
		{names: "ln", does: link, options: copyOptions},
		{names: "dd dcfldd", does: dd},
		{
			names: "tar bsdtar", does: tar,
			options: `f,file= C,directory= c,create x,get,extract O,to-stdout exclude= X,exclude-from= T,files-from= remove-files
				I,use-compress-program= to-command=`,
		},
		{names: "zip", does: zip, options: "x,exclude= P="},
		{names: "unzip", does: unzip},
		{names: "7z 7za 7zz", does: sevenZip},
		{names: "chmod", does: chmod},
		{names: "setfacl", does: setfacl, options: "m,set,modify= x,remove= R,recursive"},
		{names: "visudo", does: visudo, options: "f,file= c,check V,version h,help"},
		{names: "chown chgrp", does: chown, options: "R,recursive"},
		{names: "bmaptool qemu-img", does: writeImage},
		{names: "git", does: git, inOrder: true, options: "C= c= git-dir= work-tree= namespace="},
		{names: "bfg", does: func(c *call) string { c.rewrite("filter-repo"); return "" }},

		// Programs that use the network.
		{names: "curl", does: fetch, options: curlOptions},
		{names: "wget", does: fetch, options: wgetOptions},
		{names: "fetch aria2c axel", does: fetch, options: "o,out,output= d,dir,output-dir= x= n= s= T="},
		{names: "lynx w3m links elinks lwp-request", does: browse},
		{names: "open xdg-open", does: openInBrowser},
		{names: "http https xh", does: httpie, options: "a,auth= A,auth-type= o,output="},
		{names: "nc ncat netcat telnet", does: netcat, options: "e,c,exec,sh-exec= p= w= s= q= i="},
		{names: "socat", does: socat},
		{names: "scp", does: transfer, options: "i= P= o= F= J= l= c= S= r,recursive"},
		{
			names: "rsync", does: transfer,
			options: `e,rsh= rsync-path= exclude= include= f,filter= exclude-from= files-from= r,a,archive,recursive n,dry-run
				delete,del,delete-before,delete-during,delete-delay,delete-after,delete-excluded`,
		},
		{names: "dig nslookup host ping mail mailx sendmail mutt ftp sftp", does: sendEverything, options: "i= s,subject= a,A,attach="},
		{names: "glab secret-tool op pass vault heroku", does: serviceClient},
	}
}

// handlers is filled by init, as its functions refer back to it.
var handlers func() map[string]*handler

func (h *handler) table() programs.OptionTable { return programs.ReadOptions(h.options) }

// handlerOf is nil for a program whose arguments are not followed.
func handlerOf(name string) *handler {
	if h := handlers()[name]; h != nil {
		return h
	}
	switch entry := programs.Lookup(name); {
	case entry.Wraps > 0:
		return &handler{does: wrapper, options: entry.Options, inOrder: true}
	case entry.Wipes != "":
		return &handler{does: wipeDevices}
	case entry.Uploads != "":
		return &handler{does: serviceClient}
	case entry.LogsIn != "":
		return &handler{does: remoteLogin}
	}
	return nil
}

func init() {
	handlers = sync.OnceValue(func() map[string]*handler {
		byName := map[string]*handler{}
		for _, p := range slices.Concat(commonHandlers(), macPrograms(), processPrograms(), taskRunners(), interpreters(), powerShells()) {
			for name := range strings.FieldsSeq(p.names) {
				byName[name] = &p
			}
		}
		return byName
	})
}
