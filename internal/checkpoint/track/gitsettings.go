package track

import "guardrails/internal/checkpoint"

// assessGitSetting compares the two versions of a setting. To add lines does no harm,
// nor to change those of branches, as git does all day.
func (a assessor) assessGitSetting(s *step) {
	setting := checkpoint.GitSetting(s.Path)
	old, hasOld := a.reader.Text(s.Before.Version, maxComparedSize)
	now, hasNow := a.reader.Text(s.After.Version, maxComparedSize)
	s.divertsHooks = s.After.OfGit && setting.DivertsHooks(old, now)
	switch {
	case plainHarm(&s.Change) != "" || !hasOld || !hasNow:
		s.harmToSetting = s.harm
	case len(setting.LinesOnlyIn(old, now)) > 0:
		s.harmToSetting = checkpoint.Replaced
	}
}

func (s *step) isOfGit() bool { return s.Before.OfGit || s.After.OfGit }
