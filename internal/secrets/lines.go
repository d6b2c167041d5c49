package secrets

import "strings"

// This file finds the secrets in an output that only their place gives away: in a table's column, among a command's arguments,
// or after the name of a .env file.

// maxLineLength bounds what is read of a line around a name.
const maxLineLength = 512

// passwordPrograms take a password under an option that does not say so. They show in process lists, traces and error messages.
var passwordPrograms = []string{"mysql", "mariadb", "mongo", "curl", "sshpass", "redis-cli", "sqlcmd"}

// argumentsAt returns the random passwords in the command that starts at a position, and where the search goes on.
func argumentsAt(text string, start int) (matches []Match, end int) {
	line, _, _ := strings.Cut(text[start:min(start+maxLineLength, len(text))], "\n")
	for _, found := range findPasswords(line) {
		if value := line[found.Start:found.End]; isGenerated(value) && isOpaque(value) && !strings.ContainsAny(value, " ([{") {
			matches = append(matches, Match{Kind: "password", Start: start + found.Start, End: start + found.End})
		}
	}
	return matches, start + len(line)
}

// searchHitAt reads a search's hit such as api/.env:3:NAME=value, as the file may lie too deep for its values to be known.
func searchHitAt(text string, start int) (matches []Match, end int) {
	line, _, _ := strings.Cut(text[start:min(start+maxLineLength, len(text))], "\n")
	file, setting, _ := strings.Cut(line, ":")
	if strings.ContainsFunc(file, isNotInName) || !IsDotenv(file) || isExample(file) {
		return nil, start + 1
	}
	for _, variable := range ParseDotenv(strings.TrimLeft(setting, "0123456789:")) {
		for _, value := range secretParts(variable.Name, variable.Value) {
			if at := strings.LastIndex(line, value); at >= 0 && isGenerated(value) {
				matches = append(matches, Match{Kind: variable.Name, Start: start + at, End: start + at + len(value)})
			}
		}
	}
	return matches, start + len(line)
}

// columnsAt takes the line in which a stem lies for a table's headings.
// It returns the random values under the telling ones, and where the search goes on.
func columnsAt(text string, stem int) (matches []Match, end int) {
	from := max(stem-maxLineLength, 0)
	start := from + strings.LastIndexByte(text[from:stem], '\n') + 1
	line, _, hasNext := strings.Cut(text[start:min(stem+maxLineLength, len(text))], "\n")
	end = start + len(line)
	if !hasNext || !isHeadingLine(line) {
		return nil, end
	}
	headings := splitCells(line)
	for row := range strings.Lines(text[end+1:]) {
		cells := splitCells(row)
		isRule := !strings.ContainsFunc(row, isAlphanumeric) && strings.TrimSpace(row) != ""
		// One word on a line is a heading only if it is underlined.
		if !isRule && (len(cells) != len(headings) || len(cells) == 1 && end == start+len(line)) {
			break
		}
		for i, cell := range cells[:min(len(cells), len(headings))] {
			if !isRandomCell(cell) {
				continue
			} else if name := strings.ReplaceAll(headings[i], " ", "_"); isTellingName(name, cell) {
				at := end + 1 + strings.Index(row, cell)
				matches = append(matches, Match{Kind: name, Start: at, End: at + len(cell)})
			}
		}
		end += len(row)
	}
	return matches, end
}

// isHeadingLine tells headings, one of which may name a secret, from a line of code.
func isHeadingLine(line string) bool {
	isForeign := func(c rune) bool { return !isLetter(c) && !strings.ContainsRune(" \t\r_-|│,\"", c) }
	return !strings.ContainsFunc(line, isForeign) && !strings.HasSuffix(strings.TrimSpace(line), ",") && isSecretName(nameWords(line))
}

// isRandomCell asks more than isGenerated does, as the aligned fields of a struct look like a table.
func isRandomCell(cell string) bool {
	return !strings.ContainsAny(cell, " ([{") && isGenerated(cell) && isOpaque(cell) && (countClasses(cell) > 2 || len(cell) >= 32)
}

// cellEnds marks the borders of cells in the tables of databases and command-line tools, and in CSV.
var cellEnds = strings.NewReplacer("  ", "\t", "|", "\t", "│", "\t", ",", "\t")

func splitCells(line string) (cells []string) {
	for cell := range strings.SplitSeq(cellEnds.Replace(line), "\t") {
		if cell = strings.Trim(cell, " \"\r\n"); cell != "" {
			cells = append(cells, cell)
		}
	}
	return cells
}
