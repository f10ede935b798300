#include "bsp/registry/job_record.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "bsp/os/resources.hpp"
#include "io/mapped_file.hpp"
#include "io/store/location.hpp"

namespace bsp::registry {

namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kept_jobs = 100;
constexpr std::size_t most_log_bytes = std::size_t{16} << 20;

double now() { return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count(); }

fs::path directory(const Config& config) {
  if (const auto chosen = config.find<fs::path>("bsp.jobs.dir")) return *chosen;
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if ((state == nullptr || *state == 0) && home == nullptr)
    throw InputError("there is no folder for the list of jobs: set bsp.jobs.dir");
  return (state != nullptr && *state != 0 ? fs::path(state) : fs::path(home) / ".local/state") / "bsp/jobs";
}

std::vector<int> ids_in(const fs::path& folder) {
  std::vector<int> ids;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (int id = 0;
        TextCodec<int>::parse(entry.path().filename().native(), id) && fs::exists(entry.path() / "lock", error))
      ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

io::Descriptor open_private(const fs::path& path, int flags) {
  return io::Descriptor(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

bool is_locked(const fs::path& folder) {
  const io::Descriptor lock = open_private(folder / "lock", O_RDONLY);
  return lock && ::flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

template <class T>
std::optional<T> optional_in(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

std::optional<JobStatus> read_status(const fs::path& folder) {
  const bool locked = is_locked(folder);  // First, since a master writes its last status before it lets go.
  const Json json = Json::parse(std::ifstream(folder / "status.json"), nullptr, false);
  try {
    JobStatus job{json.at("id"),      json.at("name"),    json.at("state"),   json.at("host"),    json.at("pid"),
                  json.at("command"), json.at("started"), json.at("seconds"), json.at("attempt"), json.at("failure")};
    for (const Json& peer : json.at("peers")) {
      job.peers.push_back({peer.at("host"), peer.at("state"), peer.at("superstep"), optional_in<int>(peer.at("round")),
                           optional_in<double>(peer.at("progress")), peer.at("waits_for")});
    }
    if (job.is_live() && !locked) job.state = "died";
    if (job.is_live()) job.seconds = now() - job.started;
    return job;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string JobStatus::to_json() const {
  Json json{{"id", id},           {"name", name},       {"state", state},        {"host", host},
            {"pid", pid},         {"command", command}, {"started", started},    {"seconds", seconds},
            {"attempt", attempt}, {"failure", failure}, {"peers", Json::array()}};
  for (const PeerStatus& peer : peers) {
    json["peers"].push_back({{"host", peer.host},
                             {"state", peer.state},
                             {"superstep", peer.superstep},
                             {"round", peer.round ? Json(*peer.round) : Json()},
                             {"progress", peer.progress ? Json(*peer.progress) : Json()},
                             {"waits_for", peer.waits_for}});
  }
  return io::without_secrets(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

JobRecord::JobRecord(const Config& config, std::string name, std::vector<std::string> command)
    : status_{0, std::move(name), "preparing", os::host_name(), ::getpid(), std::move(command), now()} {
  const fs::path jobs = directory(config);
  fs::create_directories(jobs);
  const std::vector<int> ids = ids_in(jobs);
  status_.id = ids.empty() ? 0 : ids.back();
  do {
    folder_ = jobs / std::to_string(++status_.id);
  } while (::mkdir(folder_.c_str(), S_IRWXU) != 0 && errno == EEXIST);
  lock_ = open_private(folder_ / "lock", O_RDWR | O_CREAT);
  if (!lock_) io::throw_errno("cannot write " + folder_.string());
  ::flock(lock_.get(), LOCK_EX);
  write_status();
  for (const int id : ids) {
    std::error_code ignored;
    const fs::path old = jobs / std::to_string(id);
    if (id <= status_.id - kept_jobs && !is_locked(old)) fs::remove_all(old, ignored);
  }
}

void JobRecord::set_state(std::string state, std::string failure) {
  status_.state = std::move(state);
  status_.failure = std::move(failure);
  for (PeerStatus& peer : status_.peers) peer = {peer.host, "ended", peer.superstep, peer.round, peer.progress};
  write_status();
}

void JobRecord::show(int attempt, std::vector<PeerStatus> peers) {
  next_update_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  status_.state = "running";
  status_.attempt = attempt;
  status_.peers = std::move(peers);
  write_status();
}

void JobRecord::write_status() {
  status_.seconds = now() - status_.started;
  const fs::path draft = folder_ / "draft";
  const fs::path path = folder_ / "status.json";
  if (!(std::ofstream(draft) << status_.to_json()).flush()) return;
  // On ext4, renaming over a file waits for the disk. Swapping the two does not.
  if (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) {
    ::unlink(draft.c_str());
  } else {
    ::rename(draft.c_str(), path.c_str());
  }
}

void JobRecord::append_to_log(std::string_view text) {
  if (logged_bytes_ >= most_log_bytes) {
    ::rename((folder_ / "log").c_str(), (folder_ / "earlier-log").c_str());
    log_ = {};
    logged_bytes_ = 0;
  }
  if (!log_) log_ = open_private(folder_ / "log", O_WRONLY | O_CREAT | O_APPEND);
  logged_bytes_ += static_cast<std::size_t>(std::max<ssize_t>(0, ::write(log_.get(), text.data(), text.size())));
}

std::vector<JobStatus> list_jobs(const Config& config) {
  const fs::path jobs = directory(config);
  std::vector<JobStatus> found;
  for (const int id : ids_in(jobs)) {
    if (auto job = read_status(jobs / std::to_string(id))) found.push_back(*std::move(job));
  }
  return found;
}

JobStatus find_job(const Config& config, int id) {
  if (auto job = read_status(directory(config) / std::to_string(id))) return *std::move(job);
  throw InputError(fmt::format("there is no job {}; see bsp job list", id));
}

std::string read_log(const Config& config, int id) {
  std::string text;
  for (const char* name : {"earlier-log", "log"}) {
    const fs::path path = directory(config) / std::to_string(find_job(config, id).id) / name;
    if (fs::exists(path)) text += io::MappedFile(path).text();
  }
  return text;
}

}  // namespace bsp::registry
