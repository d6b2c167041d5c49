package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const pageSecret = "q7Zk2LmP9xVb4TnR8sWc"

func nightAsPage(t *testing.T) string {
	t.Helper()
	n := newNight(t)
	must(t, n.Write(".env", "PAY_TOKEN="+pageSecret+"\n"))
	n.tool("generate", `seq 5000 >big.txt; echo '</pre><img src="/outside">' >'<b>.txt'; cut -d= -f2 .env >>pay.py; printf '%0900d\n' 0 >>pay.py`)
	n.prompt("one", `Move payments <script>document.title="ran"</script> to the new client`)
	n.run("generate")
	n.stop("one", "Which <i>client</i> should I use?")
	return control(t, n.Home, "report|--html", "1 thing needs you", "guardrailsctl rewind ", "guardrailsctl dismiss ", "The diff is cut here")
}

func TestThePageKeepsTextAsTextAndHidesSecrets(t *testing.T) {
	page := nightAsPage(t)
	for _, unwanted := range []string{pageSecret, "<img", "<b>.txt", "<i>", "<script>document.title", "http://", "https://"} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
}

// phones shows the page on a light and a dark phone, and writes down what it finds.
const phones = `<!doctype html><body>
<iframe src="/page" width="360" style="color-scheme: light"></iframe><iframe src="/page" width="360" style="color-scheme: dark"></iframe>
<script>onload = () => {
  for (const {contentDocument: page, contentWindow: phone} of document.querySelectorAll("iframe")) {
    page.querySelectorAll("details").forEach((diff) => (diff.open = true))
    page.querySelector(".timeline button").click()
    const shade = (colour) => (parseInt(colour.match(/\d+/)) > 127 ? "light" : "dark")
    const {color, backgroundColor} = phone.getComputedStyle(page.body)
    const fits = page.documentElement.scrollWidth <= page.documentElement.clientWidth
    document.body.append([page.title, shade(color) + " on " + shade(backgroundColor), "fits " + fits, phone.getSelection()].join("; "))
  }
}</script>`

func TestThePageInABrowser(t *testing.T) {
	var browser string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			browser = found
		}
	}
	if browser == "" {
		t.Skip("there is no Chromium")
	}
	served := map[string]string{"/": phones, "/page": nightAsPage(t), "/favicon.ico": ""}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, isKnown := served[r.URL.Path]
		if !isKnown {
			t.Errorf("the page loaded %s", r.URL)
		}
		_, _ = io.WriteString(w, content)
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, browser, "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+t.TempDir(), "--dump-dom", server.URL)
	command.Env, command.WaitDelay = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}, 5*time.Second
	found, err := command.Output()
	must(t, err)
	for _, colours := range []string{"dark on light", "light on dark"} {
		if want := "Guardrails report; " + colours + "; fits true; guardrailsctl rewind "; !strings.Contains(string(found), want) {
			t.Errorf("the browser did not find %q:\n%s", want, found)
		}
	}
}
