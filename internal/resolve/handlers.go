package resolve

import (
	"cmp"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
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

func allHandlers() []handler {
	return []handler{
		// The shell's own commands.
		{names: "cd pushd", does: silent(changeDirectory)},
		{names: "popd", does: silent(popDirectory)},
		{names: "echo print", does: echo},
		{names: "printf", does: printf, options: "v=", inOrder: true},
		{names: "read mapfile readarray", does: silent(readInput), options: "p= d= n= N= u= a="},
		{names: "set", does: setOptions},
		{names: "shift", does: silent(shift)},
		{names: "unset", does: silent(unset)},
		{names: "export declare typeset", does: silent(func(c *call) { c.assignments(c.Operands) })},
		{names: "eval", does: evalWords},
		{names: "trap", does: silent(trap), inOrder: true},
		{names: "alias", does: silent(alias)},
		{names: "source .", does: sourceFile, inOrder: true},
		{names: "test [", does: silent(test)},
		{names: "getopts", does: silent(getopts), inOrder: true},
		{names: ": true", does: ends(success)},
		{names: "false", does: ends(failure)},
		{names: "exit", does: stops(scripts.Exiting)},
		{names: "return", does: stops(scripts.Returning)},
		{names: "break", does: stops(scripts.Breaking)},
		{names: "continue", does: stops(scripts.Continuing)},
		{names: "sleep wait", does: silent(func(*call) {})},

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
		{names: "tmux screen", does: silent(multiplexer)},
		{
			names: "xargs", does: xargs, inOrder: true,
			options: "I,J= i,replace? n,max-args= P,max-procs= L= d,delimiter= a,arg-file= s,max-chars= E= R= S= process-slot-var=",
		},
		{names: "parallel", does: parallel, inOrder: true, options: "j,jobs= I= n= N="},
		{names: "find", does: find},
		{names: "fd fdfind", does: fd},
		{names: "ssh mosh", does: ssh, inOrder: true, options: sshOptions},
		{names: "adb", does: opaque(adb), inOrder: true, options: "s= t= H= P= L="},
		{names: "ansible", does: ansible, options: "a,args= m,module-name= i,inventory= u,user= l,limit= e,extra-vars= C,check"},
		{names: "docker podman nerdctl docker-compose podman-compose kubectl oc", does: container, inOrder: true, options: containerOptions},

		// Interpreters.
		{names: "sh bash zsh dash ksh ash mksh fish csh tcsh", does: runShell, inOrder: true, options: "o= O= rcfile= init-file= c,command"},
		{names: "python pypy", does: interpreter, inOrder: true, options: "c,code= m,module= W= X="},
		{names: "node nodejs tsx ts-node vite-node deno", does: interpreter, inOrder: true, options: nodeOptions},
		{names: "perl ruby lua", does: interpreter, inOrder: true, options: "e,E,code= i,in-place? I= M= r= F? n,p,filter"},
		{names: "rscript julia", does: interpreter, inOrder: true, options: "e,code="},
		{names: "php", does: interpreter, inOrder: true, options: "r,code= d= l,check"},
		{names: "pwsh powershell pwsh.exe powershell.exe", does: startPowerShell},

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
		{names: "openssl", does: openssl, options: "-connect= -in= -out= -d -pubout -pubin -noout -text"},
		{names: "gpg age", does: recode, options: "d,decrypt,decode o,output= r,recipient= i,identity= passphrase= passphrase-file="},
		{names: "cut", does: cut, options: "d,delimiter= f,fields= c,b,bytes,characters="},
		{names: "grep egrep fgrep zgrep", does: filtering(grep), options: grepOptions},
		{names: "rg ag ack", does: filtering(grep), options: ripgrepOptions},
		{names: "sed", does: filtering(sed), options: "e,expression= f,file= i,I,in-place? n,silent,quiet"},
		{names: "awk mawk", does: filtering(awk), options: "F= v= f,file="},
		{names: "jq yq", does: query, options: "f,from-file= indent= i,in-place argjson,argfile,slurpfile,rawfile,arg=="},
		{names: "tee sponge", does: tee, options: "a,append"},
		{names: "guardrailsctl", does: ownCommand, options: "session= project= since= state-dir= config-dir= h,help"},
		{names: "apply_patch applypatch", does: silent(applyPatch), inOrder: true},

		// Programs that change files.
		{names: "rm srm", does: silent(remove), options: "r,R,recursive f,force help version"},
		{names: "unlink", does: silent(remove)},
		{names: "rimraf del-cli", does: silent(removeTree)},
		{names: "shred truncate", does: silent(overwrite), options: "n,iterations= s,size= r,reference="},
		{names: "mkdir touch mkfifo", does: silent(create), options: "m,mode= t= d,date= r,reference="},
		{names: "cp", does: silent(copyFiles), options: copyOptions},
		{names: "install", does: silent(copyFiles), options: copyOptions + " m,mode= o,owner= g,group="},
		{names: "mv", does: silent(move), options: copyOptions},
		{names: "ln", does: silent(link), options: copyOptions},
		{names: "dd dcfldd", does: dd},
		{
			names: "tar bsdtar", does: tar,
			options: `f,file= C,directory= c,create x,get,extract O,to-stdout exclude= X,exclude-from= T,files-from= remove-files
				I,use-compress-program= to-command=`,
		},
		{names: "zip", does: zip, options: "x,exclude= P="},
		{names: "unzip", does: unzip},
		{names: "7z 7za 7zz", does: sevenZip},
		{names: "chmod", does: silent(chmod)},
		{names: "setfacl", does: silent(setfacl), options: "m,set,modify= x,remove= R,recursive"},
		{names: "visudo", does: silent(visudo), options: "f,file= c,check V,version h,help"},
		{names: "chown chgrp", does: silent(chown), options: "R,recursive"},
		{names: "bmaptool qemu-img", does: silent(writeImage)},
		{names: "git", does: git, inOrder: true, options: "C= c= git-dir= work-tree= namespace="},
		{names: "bfg", does: silent(func(c *call) { c.rewrite("filter-repo") })},

		// Programs that use the network.
		{names: "curl", does: fetch, options: curlOptions},
		{names: "wget", does: fetch, options: wgetOptions},
		{names: "fetch aria2c axel", does: fetch, options: "o,out,output= d,dir,output-dir= x= n= s= T="},
		{names: "lynx w3m links elinks lwp-request", does: browse},
		{names: "open xdg-open", does: opaque(func(c *call) { c.requestAll(c.Operands) })},
		{names: "http https xh", does: httpie, options: "a,auth= A,auth-type= o,output="},
		{names: "nc ncat netcat telnet", does: netcat, options: "e,c,exec,sh-exec= p= w= s= q= i="},
		{names: "socat", does: socat},
		{names: "scp", does: transfer, options: "i= P= o= F= J= l= c= S= r,recursive"},
		{
			names: "rsync", does: transfer,
			options: `e,rsh= rsync-path= exclude= include= f,filter= exclude-from= files-from= r,a,archive,recursive n,list-only,dry-run
				b,backup backup-dir= delete,del,delete-before,delete-during,delete-delay,delete-after,delete-excluded`,
		},
		{names: "dig nslookup host ping mail mailx sendmail mutt ftp sftp", does: sendEverything, options: "i= s,subject= a,A,attach="},
		{names: "glab secret-tool op pass vault heroku", does: serviceClient},

		// macOS.
		{names: "arch", does: arch, inOrder: true, options: "-arch,arch= -d= -e="},
		{names: "xcrun", does: xcrun, inOrder: true, options: "-sdk,sdk= -toolchain,toolchain= -f,-find,find"},
		{names: "script", does: typescript, inOrder: true, options: "c,command= t= T= F"},
		{names: "launchctl", does: launchctl, inOrder: true},
		{names: "osascript", does: osascript, inOrder: true, options: "e= l= s="},
		{names: "diskutil", does: opaque(diskutil)},
		{names: "hdiutil hdid", does: attachImage},
		{names: "asr", does: opaque(restoreImage), options: "-t,-target,target="},
		{names: "tmutil", does: opaque(tmutil)},
		{names: "security", does: opaque(keychain), options: "s= a= l= c= Z= p="},
		{names: "ditto", does: ditto, options: "arch= bom= c"},
		{names: "trash", does: silent(trash)},
		{names: "plutil", does: plutil},
		{names: "plistbuddy", does: opaque(plistBuddy), options: "c="},
		{names: "defaults", does: opaque(defaults)},

		// Programs that list or end processes.
		{names: "kill", does: kill},
		{names: "pkill", does: silent(pkill), options: pgrepOptions},
		{names: "pgrep", does: func(c *call) string { return c.processList(c.searched()) }, options: pgrepOptions},
		{names: "killall fkill", does: killall, options: killallOptions},
		{names: "killall5", does: silent(func(c *call) { c.kill(&effects.Kill{}, "") })},
		{names: "taskkill taskkill.exe", does: silent(taskkill)},
		{names: "pidof", does: func(c *call) string { return c.processList(named(c.Operands)) }, options: "o="},
		{names: "ps", does: ps, options: "C= p,q,pid= ppid= g,s,sid= t,tty= o,O,format= U= sort="},
		{names: "lsof", does: lsof, options: "c= u= p= i?"},

		// Package managers and task runners.
		{
			names: "concurrently", does: concurrently,
			options: "prefix-length= restart-tries= restart-after= hide= n,names= c,prefix-colors= p,prefix= s,success= m,max-processes=",
		},
		{names: "npx bunx pnpx uvx", does: runPackage, inOrder: true, options: "p,package= c,call= from= with= python="},
		{names: "npm pnpm yarn bun", does: nodeManager, inOrder: true},
		{names: "corepack", does: runPackage, inOrder: true},
		{names: "npm-run-all npm-run-all2 run-s run-p", does: taskRunner(runAll), options: "max-parallel= npm-path="},
		{names: "turbo", does: taskRunner(turbo), options: "F,scope,filter= cwd= concurrency= cache-dir= dry,dry-run,graph,h,help?"},
		{names: "lerna", does: taskRunner(lerna), options: "scope= ignore= concurrency="},
		{names: "nx", does: taskRunner(nx), options: "t,target,targets= p,projects= c,configuration= exclude= base= head="},
		{names: "make gmake gnumake", does: taskRunner(runMake), options: makeOptions},
		{names: "just", does: taskRunner(runJust), inOrder: true, options: justOptions},
		{names: "task go-task", does: taskRunner(runTask), options: taskOptions},
		{names: "mise", does: runMise, inOrder: true, options: miseOptions},
		{
			names: `uv poetry pipenv pdm hatch pipx bundle conda mamba micromamba pixi
				asdf rbenv pyenv direnv dotenv dotenvx doppler infisical railway devbox nix aws-vault`,
			does: runner, inOrder: true,
			options: "C,dir,cwd,prefix,directory= F,filter= e,eval= f=",
		},
	}
}

// handlers is filled by init, as its functions refer back to it.
var handlers = map[string]*handler{}

// handlerOf is nil for a program whose arguments are not followed.
func handlerOf(name string) *handler {
	if h := handlers[name]; h != nil {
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
	case entry.Guest != nil:
		return &handler{does: runInGuest}
	}
	return nil
}

func init() {
	for _, h := range allHandlers() {
		for name := range strings.FieldsSeq(h.names) {
			handlers[name] = &h
		}
	}
}

// silent is for a program that prints nothing of note.
func silent(act func(*call)) func(*call) string {
	return func(c *call) string {
		act(c)
		return ""
	}
}

// opaque is for a program whose output can't be told.
func opaque(act func(*call)) func(*call) string {
	return func(c *call) string {
		act(c)
		return c.opaque()
	}
}

// taskRunner is for a program that prints what its tasks do, and more. Its "help" stands for every option with which it runs none.
func taskRunner(run func(*call) string) func(*call) string {
	return func(c *call) string {
		if c.Has("help") {
			return c.opaque()
		}
		return run(c) + c.opaque()
	}
}
