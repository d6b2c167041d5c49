package service

import (
	"encoding/xml"
	"strings"
)

// systemdUnit restarts the daemon after a crash, but not after `guardrailsctl stop`.
func systemdUnit(command []string, path string) string {
	// systemd refuses a program whose path holds a quote or a backslash, however it is escaped.
	if strings.ContainsAny(command[0], `'"\`) {
		command = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, command...)
	}
	// See "Command lines" in systemd.service(5). The ":" turns off the expansion of variables.
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "\r", `\r`)
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = escape.Replace(word)
	}
	return `[Unit]
Description=Guardrails for coding agents
StartLimitIntervalSec=60
StartLimitBurst=20

[Service]
Type=notify
ExecStart=":` + strings.Join(words, `" "`) + `"
Environment="PATH=` + escape.Replace(path) + `"
Restart=on-failure
RestartSec=1
UMask=0077

[Install]
WantedBy=default.target
`
}

// launchdAgent does the same. Without ProcessType, macOS would throttle it.
func launchdAgent(command []string, path, log string) string {
	text := func(value string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(value))
		return "<string>" + escaped.String() + "</string>"
	}
	var arguments string
	for _, word := range command {
		arguments += "    " + text(word) + "\n"
	}
	return xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>` + text(label) + `
  <key>ProgramArguments</key>
  <array>
` + arguments + `  </array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardErrorPath</key>` + text(log) + `
  <key>EnvironmentVariables</key><dict><key>PATH</key>` + text(path) + `</dict>
</dict>
</plist>
`
}
