package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

// A mirror is a bare repository in the store. Its packs hold what a wiped or pruned .git would take with it.
// Beside each pack is a list of the paths in it, for Forget. A pack expires like an entry.

// packSuffixes are those of a pack's files. Git sees the pack only while the first is there.
var packSuffixes = []string{".idx", ".pack", ".paths"}

const (
	packsDir    = "objects/pack"
	mirrorState = "state.json"
	// A series is begun anew when it has many packs, and well before its first expires.
	maxSeriesLength = 100
	maxSeriesAge    = 3 * 24 * time.Hour
)

// KeepOptions bound a pack.
type KeepOptions struct {
	// Limit is in bytes.
	Limit int64
	// Excluded, if set, reports whether a path is never to be copied.
	Excluded func(path string) bool
	// AtRisk is for a call that may rewrite history or delete the repository. HEAD's files and the blobs that the entries
	// of ReliedOnBy, a project, need are then copied too, as after such a call a remote may not have them either.
	AtRisk     bool
	ReliedOnBy Name
}

// series is the packs that together hold a repository's unpushed commits. Each adds to those before it.
type series struct {
	Project Name      `json:"project"`
	Begun   time.Time `json:"begun"`
	Packs   []string  `json:"packs"`
	// Tips are the commits whose history the packs or the remotes have.
	Tips []string `json:"tips"`
	// Remotes are the names of the remote branches that it relies on.
	Remotes []Name `json:"remotes"`
	// Complete says that nothing was left out, as too large or excluded.
	Complete bool `json:"complete,omitzero"`
}

type mirror struct {
	store *Store
	dir   string
	in    project.Project
	KeepOptions
	series
}

// mirrorDir has the length of an id in its name, as a repository may be made again with the other algorithm.
func (s *Store) mirrorDir(repository, id string) string {
	return filepath.Join(s.dir, mirrorsDir, strconv.FormatUint(textutil.Digest(repository), 36)+"-"+strconv.Itoa(len(id)))
}

// readSeries returns an empty series for one that is missing or damaged.
func readSeries(mirrorDir string) series {
	var found series
	if text, err := os.ReadFile(filepath.Join(mirrorDir, mirrorState)); err != nil || json.Unmarshal(text, &found) != nil {
		return series{}
	}
	return found
}

// KeepUnpushed copies the commits of a work tree's repository that no remote is known to have, unless it has them already.
// If they are over the limit it keeps only HEAD's files. After an error the store may lack them.
func (s *Store) KeepUnpushed(ctx context.Context, tree string, options KeepOptions) error {
	head, err := git.At(tree).HeadOrError(ctx)
	if err != nil {
		return err
	}
	tips, remotes, err := listTips(ctx, tree, head)
	if err != nil || len(tips) == 0 {
		return err
	}
	m := &mirror{store: s, in: project.Find(tree), KeepOptions: options}
	m.dir = s.mirrorDir(m.in.Repository, tips[0])
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return err
	}
	unlock, err := files.Lock(ctx, m.dir, files.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if err := git.InitBare(m.dir, tips[0]); err != nil {
		return err
	}
	err = m.keepCommits(ctx, head, tips, remotes)
	if !options.AtRisk {
		return err
	}
	return errors.Join(err, m.keepMissing(ctx, head))
}

// listTips returns what the branches, tags, stashes and HEAD point to, and the names of the remote branches.
func listTips(ctx context.Context, tree, head string) (tips []string, remotes []Name, err error) {
	const remotesFolder = "refs/remotes/"
	refs, err := ReadRefs(ctx, tree, remotesFolder)
	for _, ref := range refs {
		if strings.HasPrefix(ref.Name, remotesFolder) {
			remotes = append(remotes, Name(ref.Name))
		} else {
			tips = append(tips, ref.Commit)
		}
	}
	if head != "" {
		tips = append(tips, head)
	}
	slices.Sort(tips)
	slices.Sort(remotes)
	return slices.Compact(tips), remotes, err
}

// canGrow reports whether the series still holds all that it did.
func (m *mirror) canGrow(remotes []Name) bool {
	lostRemote := slices.ContainsFunc(m.Remotes, func(name Name) bool {
		_, found := slices.BinarySearch(remotes, name)
		return !found
	})
	return m.hasAllPacks() && !lostRemote && len(m.Packs) < maxSeriesLength && time.Since(m.Begun).Abs() < maxSeriesAge
}

// hasAllPacks goes by the sizes of each pack's files, which are in its name.
func (m *mirror) hasAllPacks() bool {
	isDamaged := func(name string) bool { return !strings.HasSuffix(name, sizesOf(filepath.Join(m.dir, packsDir, name))) }
	return !slices.ContainsFunc(m.Packs, isDamaged)
}

func sizesOf(pack string) string {
	var sizes string
	for _, suffix := range packSuffixes {
		info, err := os.Lstat(pack + suffix)
		if err != nil {
			return "-missing"
		}
		sizes += "-" + strconv.FormatInt(info.Size(), 10)
	}
	return sizes
}

func (m *mirror) keepCommits(ctx context.Context, head string, tips []string, remotes []Name) error {
	m.series = readSeries(m.dir)
	if !m.canGrow(remotes) {
		m.series = series{Project: Name(m.in.Name), Begun: time.Now(), Complete: true}
	} else if slices.Equal(m.Tips, tips) && slices.Equal(m.Remotes, remotes) {
		return nil
	}
	revisions := slices.Clone(tips)
	for _, kept := range m.Tips {
		revisions = append(revisions, "^"+kept)
	}
	objects, err := m.source().Objects(ctx, revisions, "--not", "--remotes")
	if err != nil {
		return err
	}
	name, err := m.addPack(ctx, objects)
	if errors.Is(err, TooLarge) {
		// The files matter more than their history. Later commits add to them.
		m.Complete = false
		if objects, err = m.source().Objects(ctx, []string{head + "^{tree}"}); err == nil {
			name, err = m.addPack(ctx, objects)
		}
	}
	if err != nil && !errors.Is(err, TooLarge) {
		return err
	} else if name != "" {
		m.Packs = append(m.Packs, name)
	}
	// What was too large is not tried again with each commit.
	m.Tips, m.Remotes = tips, remotes
	text, marshalErr := json.Marshal(m.series)
	return cmp.Or(marshalErr, m.store.WriteFile(filepath.Join(m.dir, mirrorState), text), err)
}

func (m *mirror) source() git.Command { return git.Command{Dir: m.in.Root} }

// reliedBlobs maps the ids of the blobs that entries need from the repository to their paths. It reads the newest entries first.
func (m *mirror) reliedBlobs(ctx context.Context) map[string]string {
	deadline, paths := time.Now().Add(maxPinTime), map[string]string{}
	for entry, err := range m.store.Find(Query{Project: m.ReliedOnBy}) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			break
		} else if err != nil {
			continue
		}
		for version, change := range entry.versions() {
			if change != nil && string(version.Repository) == m.in.Repository {
				paths[version.ID] = string(change.Path)
			}
		}
	}
	return paths
}

// keepMissing packs the blobs that are relied on and HEAD's files, less those that the mirror has.
func (m *mirror) keepMissing(ctx context.Context, head string) error {
	inRepository, inMirror := git.OpenBlobs(ctx, m.in.Repository), git.OpenBlobs(ctx, m.dir)
	defer inRepository.Close()
	defer inMirror.Close()
	var relied, ofHead []git.Object
	for id, path := range m.reliedBlobs(ctx) {
		if !inMirror.Has(id) && inRepository.Has(id) {
			relied = append(relied, git.Object{ID: id, Name: path})
		}
	}
	if _, err := m.addPack(ctx, relied); err != nil || head == "" {
		return err
	}
	entries, err := git.At(m.in.Root).Tree(ctx, head)
	for _, entry := range entries {
		// A partial clone lacks the blobs that are not checked out.
		if entry.IsBlob() && !inMirror.Has(entry.ID) && inRepository.Has(entry.ID) {
			ofHead = append(ofHead, git.Object{ID: entry.ID, Name: entry.Name})
		}
	}
	_, packErr := m.addPack(ctx, ofHead)
	return cmp.Or(err, packErr)
}

// addPack returns the name of the new pack, or "" if there was nothing to put in it.
func (m *mirror) addPack(ctx context.Context, all []git.Object) (string, error) {
	var objects []git.Object
	var paths bytes.Buffer
	for _, object := range all {
		if path := pathutil.Absolute(m.in.Root, object.Name); object.Name == "" || m.Excluded == nil || !m.Excluded(path) {
			objects = append(objects, object)
			paths.WriteString(path + "\x00")
		} else {
			m.Complete = false
		}
	}
	if len(objects) == 0 {
		return "", nil
	}
	temp, err := m.store.newTemp()
	if err != nil {
		return "", err
	}
	draft := temp.Name()
	defer removeAll(draft, "", ".idx", ".pack", ".paths", ".rev")
	size, err := spool(ctx, temp, m.Limit, func(out io.Writer) error { return m.source().Pack(ctx, out, objects) })
	if err != nil {
		return "", fmt.Errorf("the commits of %s can't be copied: %w", m.in.Root, err)
	} else if err := errors.Join(os.Rename(draft, draft+".pack"), os.WriteFile(draft+".paths", paths.Bytes(), 0o600)); err != nil {
		return "", err
	} else if err := (git.Command{Dir: m.dir}).IndexPack(ctx, draft+".pack"); err != nil {
		return "", err
	}
	name := "pack-" + NewID() + sizesOf(draft)
	for _, suffix := range slices.Backward(packSuffixes) {
		if err := cmp.Or(os.Chmod(draft+suffix, 0o600), move(draft+suffix, filepath.Join(m.dir, packsDir, name+suffix))); err != nil {
			return "", err
		}
	}
	m.store.noteGrowth(size)
	return name, nil
}

func removeAll(base string, suffixes ...string) {
	for _, suffix := range suffixes {
		_ = os.Remove(base + suffix)
	}
}

// eachPack visits the packs of all mirrors, by their paths with no suffix.
func (s *Store) eachPack(visit func(pack string, info fs.FileInfo, of series)) {
	mirrors, _ := os.ReadDir(filepath.Join(s.dir, mirrorsDir))
	for _, entry := range mirrors {
		dir := filepath.Join(s.dir, mirrorsDir, entry.Name())
		current := readSeries(dir)
		eachFile(filepath.Join(dir, packsDir), func(path string, info fs.FileInfo) {
			if pack, ok := strings.CutSuffix(path, ".pack"); ok {
				visit(pack, info, current)
			}
		})
	}
}

// KeepsRef reports whether the mirror has all that the repository lacks of a ref. If that was wiped, its remotes stand in for it.
func (s *Store) KeepsRef(ctx context.Context, ref RefChange) bool {
	tree := string(ref.Tree)
	m := mirror{dir: s.mirrorDir(tree+"/.git", ref.Commit)}
	m.series = readSeries(m.dir)
	if m.Complete && slices.Contains(m.Tips, ref.Commit) && m.hasAllPacks() {
		return true
	}
	dir := s.mirrorDir(project.Find(tree).Repository, ref.Commit)
	isInMirror := git.Command{Dir: dir}.Run(ctx, io.Discard, "--git-dir=.", "cat-file", "-e", ref.Commit) == nil
	return isInMirror && checkWhole(ctx, git.Command{Dir: tree, Alternate: dir + "/objects"}, ref.Commit) == nil
}

// checkWhole fails if a commit needs an object that git can't find. Objects passes over those.
func checkWhole(ctx context.Context, in git.Command, commit string) error {
	return in.Run(ctx, io.Discard, "rev-list", "--objects", "--quiet", commit, "--not", "--branches", "--tags", "--remotes")
}

// ReturnCommit puts a commit, and all that it needs, back into a work tree's repository from the mirror.
func (s *Store) ReturnCommit(ctx context.Context, tree, commit string) error {
	both := git.Command{Dir: tree, Alternate: s.mirrorDir(project.Find(tree).Repository, commit) + "/objects"}
	objects, err := both.Objects(ctx, []string{commit}, "--not", "--branches", "--tags", "--remotes")
	if err != nil {
		return err
	}
	var pack bytes.Buffer
	repository := git.Command{Dir: tree}
	if err := both.Pack(ctx, &pack, objects); err != nil {
		return err
	} else if err := repository.Unpack(ctx, &pack); err != nil {
		return err
	}
	return checkWhole(ctx, repository, commit)
}
