package host

import (
	"os"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/feature/telemetry"
	"github.com/heddle-agent/heddle/internal/models"
	"github.com/heddle-agent/heddle/model"
)

// observe puts an agent's runs, requests and tools under the log and the spans that are configured, if any.
func (s *Setup) observe(agent heddle.Agent, session string, set *models.Set) (heddle.Agent, error) {
	log, err := telemetry.OpenLog(s.Config.Log.Level, s.Config.Log.File, os.Stderr)
	if err != nil || log == nil && s.Config.Telemetry.Endpoint == "" {
		return agent, err
	}
	t, err := telemetry.New(telemetry.Config{
		Session: session, Log: log, Redact: set.Redactor.Text, Getenv: s.Env.Get,
		Endpoint: s.Config.Telemetry.Endpoint, Headers: set.Telemetry, Content: s.Config.Telemetry.Content,
	})
	if err != nil {
		return agent, err
	}
	observed := func(chain []model.Model) (all []model.Model) {
		for _, m := range chain {
			all = append(all, t.Model(m))
		}
		return all
	}
	agent.Model, agent.Fallbacks = t.Model(agent.Model), observed(agent.Fallbacks)
	agent.Summarize, agent.Vision = observed(agent.Summarize), observed(agent.Vision)
	agent.Models = func(name string) ([]model.Model, error) {
		chain, err := set.Named(name)
		return observed(chain), err
	}
	agent.Features = append([]heddle.Feature{t.Feature()}, agent.Features...)
	return agent, nil
}
