#pragma once

#include "bsp/master/job_monitor.hpp"
#include "bsp/master/job_plan.hpp"
#include "bsp/master/job_results.hpp"
#include "bsp/master/output_set.hpp"

namespace bsp::master {

/// Owns the parts that stand behind a bsp::Job, and knows which step the job is in.
class JobState {
 public:
  enum class Step : std::uint8_t { prepare, ended_early, peers, finish, published };

  JobState(std::string app_name, Config config, CallerLink* caller)
      : monitor_(caller),
        plan_(std::move(app_name), std::move(config), caller != nullptr ? caller->loans() : wire::Loans{}) {}

  JobMonitor& monitor() { return monitor_; }
  JobPlan& plan() { return plan_; }
  OutputSet& outputs() { return outputs_; }
  JobResults& results() { return results_; }

  [[nodiscard]] Step step() const { return step_; }
  void advance_to(Step step) { step_ = step; }

 private:
  JobMonitor monitor_;
  JobPlan plan_;
  /// Its files may lie in the plan's folder, so it is destroyed first.
  OutputSet outputs_;
  JobResults results_;
  Step step_ = Step::prepare;
};

}  // namespace bsp::master
