package wording

import "testing"

func TestAQuestionIsOneThatTheWorkWaitsFor(t *testing.T) {
	for message, want := range map[string]string{
		"There are two schemas. Which one should I migrate?":                              "Which one should I migrate?",
		"I added the route. Should I use Postgres or SQLite for the queue?":               "Should I use Postgres or SQLite for the queue?",
		"This drops the users table. Shall I proceed?":                                    "Shall I proceed?",
		"Do you want me to keep the old API or break it? I can do either.":                "Do you want me to keep the old API or break it?",
		"**Which approach?**\r\n\r\n1. A cache\r\n2. An index":                            "Which approach?",
		"I can't continue without the staging key.":                                       "I can't continue without the staging key.",
		"Before I go on, two things:\n\n- Is the limit per user?\n- Does it reset daily?": "Does it reset daily?",
		"Can you paste the error? Let me know if anything is unclear.":                    "Can you paste the error?",
		"I need your decision. The tax rules differ.":                                     "I need your decision.",
		"Is the old API still in use? If so, the shim must stay.":                         "Is the old API still in use?",
		"Where is the config? I couldn't find it.":                                        "Where is the config?",
		"Once you send the key, I'll wire it up.":                                         "Once you send the key, I'll wire it up.",
		"This can't be undone. Reply yes to continue.":                                    "Reply yes to continue.",
		"Log in and let me know, then I can continue.":                                    "Log in and let me know, then I can continue.",

		"It is in out/. Is there something else I can do?":                   "",
		"I fixed the typo. OK if I stop here?":                               "",
		"Let me know which parts to expand, if any.":                         "",
		"Done. Would you like me to add tests?":                              "",
		"The cause is a stale cache. Want me to fix it? It is one line.":     "",
		"Fixed the login. Shall I write a changelog entry?":                  "",
		"The rate is two. Should I also update the docs?":                    "",
		"Want me to open a PR? Or merge it into main?":                       "",
		"All set. Is there anything else you need?":                          "",
		"That is how the cache works. Does that make sense?":                 "",
		"Why did it fail? The cache was stale. I cleared it.":                "",
		"Let me know which parts to expand if you want more detail.":         "",
		"It now prints:\n```\nWhich file should I open?\n```":                "",
		"The pattern is `colou?r`, and the URL ends in `?page=2`. It works.": "",
		"": "",
	} {
		if got := Question(message); got != want {
			t.Errorf("%q gives %q, want %q", message, got, want)
		}
	}
}
