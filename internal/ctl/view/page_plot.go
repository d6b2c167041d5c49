package view

import (
	"fmt"
	"strings"
	"time"

	"guardrails/store/report"
)

// plot shows a session's context over its time, with its warnings numbered. Positions are in percent, so that text keeps its size.
func (p *page) plot(session *report.Session) {
	alarms := session.Alarms[max(len(session.Alarms)-report.MaxListed, 0):]
	if len(session.Context) > 0 {
		p.chart(session, alarms)
	}
	if len(alarms) == 0 {
		return
	}
	p.add(`<ol class="alarms">`)
	for _, alarm := range alarms {
		p.add(`<li><span class="faint">%s</span> <b>%s</b> %s</li>`, p.when(alarm.Time), alarm.Signal, alarm.Text)
	}
	p.add("</ol>")
	if earlier := len(session.Alarms) - len(alarms); earlier > 0 {
		p.add(`<p class="cut">Earlier warnings are not shown.</p>`)
	}
}

func (p *page) chart(session *report.Session, alarms []report.Alarm) {
	var peak int64
	for _, reading := range session.Context {
		peak = max(peak, reading.Tokens)
	}
	last := session.Context[len(session.Context)-1]
	x := func(when time.Time) float64 {
		return 100 * float64(when.Sub(session.First)) / float64(max(session.Last.Sub(session.First), 1))
	}
	const headroom = 1.25
	y := func(tokens int64) float64 {
		return 100 - 100*float64(tokens)/(headroom*float64(max(peak, last.Critical, 1)))
	}
	var points strings.Builder
	for _, reading := range session.Context {
		fmt.Fprintf(&points, "%.2f,%.2f ", x(reading.Time), y(reading.Tokens))
	}
	fmt.Fprintf(&points, "100,%.2f", y(last.Tokens))

	title := "Context: " + thousands(last.Tokens) + " tokens at the end, " + thousands(peak) + " at most"
	p.add(`<figure><figcaption>%s</figcaption><svg class="plot" role="img" aria-label="%s">`, title, title)
	p.add(`<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polygon points="%.2f,100 %s 100,100"/><polyline points="%s"/></svg>`,
		x(session.Context[0].Time), points.String(), points.String())
	if critical := y(last.Critical); last.Critical > 0 {
		p.add(`<line class="limit" x2="100%%" y1="%.2f%%" y2="%.2f%%"/><text y="%.2f%%" dx="4" dy="14">critical at %s</text>`,
			critical, critical, critical, thousands(last.Critical))
	}
	for i, alarm := range alarms {
		at := x(alarm.Time)
		p.add(`<g><title>%s</title><line x1="%.2f%%" x2="%.2f%%" y1="9" y2="100%%"/><circle cx="%.2f%%" cy="9" r="9"/>`, alarm.Signal, at, at, at)
		p.add(`<text x="%.2f%%" y="13">%d</text></g>`, at, i+1)
	}
	p.add(`</svg><p class="axis"><span>%s</span><span>%s</span></p></figure>`, p.when(session.First), p.when(session.Last))
}
