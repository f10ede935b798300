#pragma once

#include <optional>
#include <string>

#include "bsp/console.hpp"
#include "bsp/registry/job_record.hpp"

namespace bsp::master {

/// Copies what the master prints to the job's record, and keeps the end of it for the report.
class JobLog {
 public:
  explicit JobLog(std::optional<registry::JobRecord>& record) {
    console::copy_to([this, &record](std::string_view text) {
      if (record) record->append_to_log(text);
      text_ += text;
      if (text_.size() > 2 * kept_bytes) text_.erase(0, text_.size() - kept_bytes);
    });
  }
  JobLog(const JobLog&) = delete;
  JobLog& operator=(const JobLog&) = delete;
  ~JobLog() { console::copy_to({}); }

  [[nodiscard]] const std::string& tail() const { return text_; }

 private:
  static constexpr std::size_t kept_bytes = std::size_t{64} << 10;

  std::string text_;
};

}  // namespace bsp::master
