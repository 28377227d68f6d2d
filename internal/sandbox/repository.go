package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox/gitconfig"
)

// findRepository returns the top of the work tree that holds root, and the git
// directory that a commit there writes. A repository of dotfiles in the home
// directory is not taken to own every folder below it.
func findRepository(root string, homes []string) (workTree, gitDir string) {
	for dir := root; dir == root || dir != tempDir && !holdsHome(dir, homes); dir = filepath.Dir(dir) {
		if exists(dir + "/.git") {
			return dir, ownGitDir(dir)
		}
		if dir == "/" {
			break
		}
	}
	return root, ""
}

// ownGitDir follows a work tree's .git only to a directory that acknowledges
// it. Otherwise an unpacked archive could claim any of the user's repositories.
func ownGitDir(workTree string) string {
	dotGit := workTree + "/.git"
	if isDir(dotGit) {
		return dotGit
	}
	dir := gitDirOf(dotGit)
	if !exists(dir + "/HEAD") {
		return ""
	}
	if back := readLine(dir + "/gitdir"); back != "" {
		common := commonDirOf(dir)
		if realPath(absolute(back, dir, "")) == realPath(dotGit) && filepath.Dir(dir) == common+"/worktrees" {
			return common
		}
		return ""
	}
	settings := readConfig(dir + "/config")
	claimed := setting(settings, "core.worktree")
	separate := claimed == "" && filepath.Base(dir) != ".git" && setting(settings, "core.bare") == "false"
	if separate || claimed != "" && realPath(absolute(claimed, dir, "")) == workTree {
		return dir
	}
	return ""
}

// gitDirOf returns where a .git leads, be it a directory, a symlink or a file.
func gitDirOf(dotGit string) string {
	if target, ok := strings.CutPrefix(readLine(dotGit), "gitdir: "); ok {
		return realPath(absolute(target, filepath.Dir(dotGit), ""))
	}
	return realPath(dotGit)
}

func commonDirOf(gitDir string) string {
	return realPath(absolute(readLine(gitDir+"/commondir"), gitDir, ""))
}

func readConfig(name string) []gitconfig.Entry {
	text, _ := readSmall(name)
	entries, _ := gitconfig.Parse(text)
	return entries
}

// setting returns the last value of a key.
func setting(entries []gitconfig.Entry, name string) string {
	for _, e := range slices.Backward(entries) {
		if e.Name() == name {
			return e.Value
		}
	}
	return ""
}

func isInclude(e gitconfig.Entry) bool {
	return (e.Name() == "include.path" || e.Name() == "includeif.path") && e.Value != ""
}

// globalConfigs lists the files that configure git for all of the user's repositories.
func (p *policy) globalConfigs() []string {
	files := []string{"/etc/gitconfig", p.environ["GIT_CONFIG_SYSTEM"], p.environ["GIT_CONFIG_GLOBAL"]}
	if dir := p.environ["XDG_CONFIG_HOME"]; dir != "" {
		files = append(files, dir+"/git/config")
	}
	for _, home := range p.homes {
		files = append(files, home+"/.config/git/config", home+"/.gitconfig")
	}
	return slices.DeleteFunc(files, func(file string) bool { return !filepath.IsAbs(file) || file == os.DevNull })
}

// globalGitFiles adds what those files include or refer to.
func (p *policy) globalGitFiles() []string {
	files := p.globalConfigs()
	lists := []string{p.dir("XDG_CONFIG_HOME", ".config") + "/git/ignore"}
	for i := 0; i < len(files); i++ {
		for _, e := range readConfig(files[i]) {
			path := filepath.Clean(absolute(e.Value, filepath.Dir(files[i]), p.home))
			if isInclude(e) && !slices.Contains(files, path) {
				files = append(files, path)
			} else if e.Value != "" && (e.Name() == "core.excludesfile" || e.Name() == "core.attributesfile") {
				lists = append(lists, path)
			}
		}
	}
	return slices.DeleteFunc(append(files, lists...), p.untrusted)
}
