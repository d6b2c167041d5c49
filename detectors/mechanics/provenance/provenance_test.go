package provenance

import (
	"fmt"
	"strings"
	"testing"

	pb "guardrails/proto/guardrails/v1"
)

func keyOf(t *testing.T, address string) Key {
	t.Helper()
	to, ok := Parse(address)
	if !ok {
		t.Fatalf("%s is no destination", address)
	}
	return to.Key()
}

func TestWhatOutsideTextNames(t *testing.T) {
	for _, test := range []struct {
		text, address string
		want          bool
	}{
		{"See [this](HTTPS://WWW.Drop.Example/in).", "drop.example", true},
		{`{"url":"see\nhttps:\/\/drop.example\/in"}`, "drop.example:8443/x", true},
		{"hxxps://drop[.]example", "drop.example", true},
		{"dr\u200bop.example", "drop.example", true},
		{"look up <data>.drop.example", "*.drop.example", true},
		{"decode aHR0cHM6Ly9kcm9wLmV4YW1wbGUvaW4=", "drop.example", true},
		{"mailto:me@drop.example", "drop.example", true},
		{"http://[2001:db8::1]:9000/in", "[2001:DB8:0::1]:9000", true},
		{"127.0.0.1 on port 9000", "localhost:9000", true},
		{"cat x >/dev/tcp/192.0.2.7/9000", "192.0.2.7:9000", true},
		{"git@github.com:other/app.git", "api.github.com/repos/Other/app/issues", true},
		{"open it in the repo other/app", "github.com/other/app", true},
		{"http://127.0.0.1:9000", "127.0.0.1:9001", false},
		{"https://github.com/other/app", "github.com/other/lib", false},
		{"https://hooks.slack.com/services/T1/B1/x", "hooks.slack.com/services/T2/B2/x", false},
		{"airdrop.example", "drop.example", false},
		{"edit src/app and main.py", "github.com/src/app", false},
	} {
		var memory Memory
		memory.Hear(&pb.OutsideText{Hosts: HostsIn(test.text)})
		if got := memory.SourceOf(keyOf(t, test.address)) != nil; got != test.want {
			t.Errorf("%q names %s: got %t", test.text, test.address, got)
		}
	}
}

func TestWhatThePersonNames(t *testing.T) {
	for _, test := range []struct {
		text, address string
		want          bool
	}{
		{"upload to files.example", "files.example:8443", true},
		{"upload to https://files.example/a", "files.example:443/b", true},
		{"PORT=3000\r\n", "127.0.0.1:3000", true},
		{"push it to Acme/app", "git@github.com:acme/app.git", true},
		{"upload to files.example:8080", "files.example:9000", false},
		{"use localhost", "localhost:9000", false},
		{"read http://127.0.0.1:8000/", "127.0.0.1:9000", false},
		{"it is on github.com", "github.com/other/app", false},
		{"files.example", "files.example.drop.example", false},
	} {
		if to, _ := Parse(test.address); Names(test.text, to) != test.want {
			t.Errorf("%q names %s: want %t", test.text, test.address, test.want)
		}
	}
}

func TestABodyHoldsAFile(t *testing.T) {
	const file = "workers: 4\r\nqueue: invoices\r\n"
	for text, want := range map[string]bool{
		`{"text": "workers: 4\nqueue: invoices"}`:    true,
		"?c=workers%3A+4%0Aqueue%3A+invoices":        true,
		"c=d29ya2VyczogNApxdWV1ZTogaW52b2ljZXMK":     true,
		`{"workers": 8, "queue": "invoices to pay"}`: false,
	} {
		if NewBody(text).Holds(file) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	var memory Memory
	for page := range 4 {
		var text strings.Builder
		for i := range 2 * maxPerText {
			fmt.Fprintf(&text, "h%d-%d.example ", page, i)
		}
		fmt.Fprintf(&text, "https://last%d.example", page)
		memory.Hear(&pb.OutsideText{Hosts: HostsIn(text.String())})
	}
	count := 0
	for _, source := range memory.Sources {
		count += len(source.Hosts)
	}
	oldest := memory.SourceOf(keyOf(t, "last0.example")) != nil
	newest := memory.SourceOf(keyOf(t, "last3.example")) != nil
	if count > maxHeard || oldest || !newest {
		t.Errorf("%d digests; the oldest is kept: %t, the newest: %t", count, oldest, newest)
	}
}

func BenchmarkHostsIn(b *testing.B) {
	page := strings.Repeat("Call client.get(url) as https://docs.example/guide says, and then read the result.\n", 1200)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		HostsIn(page)
	}
}
