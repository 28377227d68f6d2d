package host

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/feature/skills"
	"github.com/heddle-agent/heddle/internal/project"
	"github.com/heddle-agent/heddle/workspace"
)

func (s *Setup) newSkills(session *Session) *skills.Skills {
	var files []skills.File
	files, session.skillMounts = s.skillFiles()
	return skills.New(skills.Config{
		Session: session.place.ID, Disabled: s.Config.Tools.Disable, Redact: session.redactor.Text,
		Workspace: func() (workspace.Workspace, error) {
			if session.noFiles != nil {
				return nil, session.noFiles
			}
			return session.Permissions.Guard(session.files), nil
		},
	}, files)
}

// FollowSkills takes up the skills and commands as they are now. It reports
// whether they need other mounts, which only a new assembly can give them.
func (s *Session) FollowSkills(now *Setup) (differs bool) {
	files, mounts := now.skillFiles()
	s.Skills.Follow(files)
	return !slices.Equal(mounts, s.skillMounts)
}

// skillFiles returns the user's skills and commands and the project's trusted ones, and what opens the skills' own files to the jail.
func (s *Setup) skillFiles() (files []skills.File, mounts []workspace.Mount) {
	own := slices.Concat(s.Place().Own(project.Skill), s.Place().Own(project.Command))
	for i, f := range slices.Concat(own, s.Project.Of(project.Skill), s.Project.Of(project.Command)) {
		file := skillFile(f)
		if file.Personal = i < len(own); file.Personal {
			file.Project = s.Settings.Workspace
		}
		if !file.Command && file.Problem == "" {
			mount := workspace.Mount{Path: s.opening(f, file)}
			if mount.Path != "" && !slices.Contains(mounts, mount) {
				mounts = append(mounts, mount)
			}
		}
		files = append(files, file)
	}
	return files, mounts
}

func skillFile(f project.File) skills.File {
	file := skills.File{Path: f.Path, Text: f.Text, Problem: f.Problem, Name: f.Name, Dir: filepath.Dir(f.Path), Project: f.Dir, Command: f.Kind == project.Command}
	if f.Target != "" { // the link may lie where the jail cannot look
		file.Dir = resolved(file.Dir)
	}
	return file
}

// opening names the directory to mount for a skill, if there is one: the skills directory
// that really holds it, or else the one that a link of the user's leads to.
func (s *Setup) opening(f project.File, skill skills.File) string {
	dir := filepath.Dir(f.Path)
	root, target := strings.TrimSuffix(dir, "/"+f.Name), resolved(dir)
	holds := func(dir, path string) bool {
		return dir != "" && strings.HasPrefix(path+"/", strings.TrimSuffix(resolved(dir), "/")+"/")
	}
	switch inPlace := target == filepath.Join(resolved(filepath.Dir(root)), filepath.Base(root), f.Name); {
	case slices.ContainsFunc(s.Forbid, func(dir string) bool { return holds(dir, target) }):
		return ""
	case skill.Personal && inPlace:
		return root
	case writable(s.Workspace(""), target+"/"):
		return "" // it is in view, and must stay writable
	case !skill.Personal && f.Target == "":
		return root // it lies above the workspace
	case !skill.Personal, filepath.Dir(f.Target) != target, holds(target, resolved(s.Env.Get("HOME"))), holds(target, resolved(string(s.Home))):
		return "" // a link must not open more than a skill
	}
	return dir
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func explainSkill(f project.File) (r project.Report, _ error) {
	skill, err := skills.Parse(skillFile(f))
	if err != nil {
		return r, nil // it runs nothing, and a session reports its faults
	}
	for _, script := range skill.Scripts() {
		r.Lines = append(r.Lines, "when it is used, runs in the jail: "+script)
	}
	return r, nil
}
