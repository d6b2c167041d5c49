package outside

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/config"
	"guardrails/internal/text/textutil"
)

const (
	webhookTimeout = 10 * time.Second
	// maxLineLength keeps a whole burst within Discord's 2,000 characters, and maxLineSize within ntfy's 4,096 bytes.
	maxLineLength, maxLineSize = 220, 480
	// suppressEmbeds is the flag of a Discord message that keeps its links from being fetched.
	suppressEmbeds = 1 << 2
)

// TryWebhook sends a test message, and waits for the answer.
func (s *Services) TryWebhook(ctx context.Context, address config.Webhook) error {
	test := Message{Project: "Guardrails", Kind: "test", Text: "You will hear here when a session needs you."}
	return s.post(ctx, address, burst{messages: []Message{test}})
}

func (s *Services) post(ctx context.Context, address config.Webhook, sent burst) error {
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	service, url := address.Split()
	header := http.Header{"Content-Type": {"application/json"}, "Connection": {"close"}}
	if service == config.Ntfy {
		header.Set("Content-Type", "text/plain; charset=utf-8")
		header.Set("Title", "Guardrails")
	}
	answer, err := s.do(ctx, http.MethodPost, url, header, sent.body(service))
	if err == nil {
		_ = answer.Close()
	}
	return err
}

// isTemporary is false for a request that the server will refuse again.
func (o *outage) isTemporary() bool {
	return o.status == 0 || o.status == http.StatusTooManyRequests || o.status >= http.StatusInternalServerError
}

func (b burst) text() string {
	var lines []string
	for _, message := range b.messages {
		line := textutil.Line(message.Project+": "+message.Kind+": "+message.Text, maxLineLength)
		lines = append(lines, strings.ToValidUTF8(line[:min(len(line), maxLineSize)], ""))
	}
	if b.more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more: guardrailsctl report", b.more))
	}
	return strings.Join(lines, "\n")
}

type slackMessage struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

type discordMessage struct {
	Content  string `json:"content"`
	Flags    int    `json:"flags"`
	Mentions struct {
		Parse []string `json:"parse"`
	} `json:"allowed_mentions"`
}

// plainMessage has the first message's project and kind, and all of them as text.
type plainMessage struct {
	Project  string    `json:"project"`
	Kind     string    `json:"kind"`
	Text     string    `json:"text"`
	Messages []Message `json:"messages"`
}

// body keeps text from becoming a mention, a link or a preview.
func (b burst) body(service config.Service) []byte {
	var message any
	switch service {
	case config.Ntfy:
		return []byte(b.text())
	case config.Slack:
		message = slackMessage{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(b.text())}
	case config.Discord:
		message = discordMessage{Content: "```\n" + strings.ReplaceAll(b.text(), "`", "'") + "\n```", Flags: suppressEmbeds}
	default:
		message = plainMessage{b.messages[0].Project, b.messages[0].Kind, b.text(), b.messages}
	}
	body, _ := json.Marshal(message, jsontext.AllowInvalidUTF8(true))
	return body
}
