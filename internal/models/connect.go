package models

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/login"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/anthropic"
	"github.com/heddle-agent/heddle/model/azure"
	"github.com/heddle-agent/heddle/model/bedrock"
	"github.com/heddle-agent/heddle/model/gemini"
	"github.com/heddle-agent/heddle/model/openai"
	"github.com/heddle-agent/heddle/model/vertex"
)

// connect makes a model's client, given the values of its names.
func (r resolver) connect(s spec, values map[string]string) (_ model.Model, err error) {
	c := model.Config{BaseURL: s.BaseURL, APIKey: values[s.APIKeyEnv]}
	if s.Provider == config.ChatGPT {
		if c, err = login.Config(r.Home, r.Config.Login, r.account(s), r.Env); err != nil {
			return nil, err
		}
	}
	// A cloud's sign-in program is given no other service's key, nor one that the daemon lent.
	hidden := secretNames(r.Config, r.providers)
	c.Environ = slices.DeleteFunc(append([]string{}, r.Env...), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(hidden, name)
	})
	return s.constructor()(s.settings(c, values, r.Env)), nil
}

// settings lays the model's over c, which says how to get in.
func (s *spec) settings(c model.Config, values map[string]string, env config.Env) model.Config {
	c.Model, c.Name, c.Getenv = s.ID, s.info.Name, env.Get
	c.Cloud = model.Cloud{Region: s.Region, Project: s.Project, Profile: s.AWSProfile}
	c.ContextWindow, c.MaxOutput, c.Price = s.info.ContextWindow, s.info.MaxOutput, s.info.Price
	c.Thinking, c.TextOnly, c.Images = s.info.Thinking, s.info.TextOnly, s.info.Images
	c.IdleTimeout = cmp.Or(s.IdleTimeout.Duration, c.IdleTimeout)

	has := func(q config.Quirk) bool { return slices.Contains(s.Compat, q) }
	c.Compat.NoStreamOptions, c.Compat.MaxTokens = has(config.NoStreamOptions), has(config.MaxTokens)
	c.Compat.ReasoningContent, c.Compat.ShortCallIDs = has(config.ReasoningContent), has(config.ShortCallIDs)
	c.Compat.ThoughtSignatures = has(config.ThoughtSignatures)

	c.Headers = config.Overlay(c.Headers, s.Headers.Expand(func(name string) string { return values[name] }))
	c.ExtraBody = config.Overlay(c.ExtraBody, s.ExtraBody)
	for _, field := range s.OmitBody {
		c.ExtraBody[field] = nil
	}
	return c
}

func (s *spec) constructor() func(model.Config) model.Model {
	switch {
	case s.Provider == config.Azure && s.Dialect == config.OpenAIChat:
		return azure.NewChat
	case s.Provider == config.Azure:
		return azure.New
	case s.Provider == config.Bedrock:
		return bedrock.New
	case s.Provider == config.Vertex:
		return vertex.New
	case s.Dialect == config.Anthropic:
		return anthropic.New
	case s.Dialect == config.Gemini:
		return gemini.New
	case s.Dialect == config.OpenAI:
		return openai.New
	}
	return openai.NewChat
}
