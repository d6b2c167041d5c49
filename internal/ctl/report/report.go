// Package report is the old home of store/report.
package report

import (
	"context"

	"guardrails/internal/ctl/changes"
	"guardrails/store/report"
)

// The old names.
type (
	Report   = report.Report
	Query    = report.Query
	NeedKind = report.NeedKind
	Answer   = report.Answer
)

// The old names.
const (
	WorkLost, Unanswered, FailingTests, Claim = report.WorkLost, report.Unanswered, report.FailingTests, report.Claim
	Yes, No, NoAnswer                         = report.Yes, report.No, report.NoAnswer
)

// TakeNotice is report.TakeNotice.
var TakeNotice = report.TakeNotice

// Build is report.Build with changes.Count.
func Build(ctx context.Context, query Query) (*Report, error) {
	made, err := report.Build(ctx, query)
	if err == nil {
		err = changes.Count(ctx, query, made)
	}
	return made, err
}
