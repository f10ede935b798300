#include "bsp/output/part_writer.hpp"

#include <fmt/format.h>

#include <bsp/io/location.hpp>

namespace bsp::output {

void PartWriter::begin() {
  notice_.text = fmt::format("part-{:05}-{}{}-{}.rows", writer_, route_.job.empty() ? "" : route_.job + '-',
                             route_.attempt, parts_begun_++);
  if (io::is_url(route_.place)) scratch_ = io::File::scratch(scratch_dir_);
  part_ = std::make_unique<io::rows::BlockWriter>(std::filesystem::path(route_.place) / notice_.text, spec_,
                                                  io::rows::PartOrigin{route_.job, route_.attempt},
                                                  scratch_ ? std::optional(scratch_->fd()) : std::nullopt);
}

void PartWriter::write(io::Block block, std::span<const std::byte> entries) {
  if (!part_) begin();
  part_->write(block, entries);
  notice_.blocks.push_back(block);
}

wire::Notice PartWriter::commit() {
  if (!part_) begin();
  std::exchange(part_, nullptr)->publish();
  if (scratch_)
    io::writable_store_for(route_.place)
        ->put(std::filesystem::path(route_.place) / notice_.text, io::Mapping(*scratch_).bytes());
  scratch_.reset();
  return std::exchange(notice_, {});
}

}  // namespace bsp::output
