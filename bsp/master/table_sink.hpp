// Writing the batches of a TableOutput.
#pragma once

#include <bsp/detail/record_type.hpp>
#include <bsp/detail/table_parts.hpp>

#include "io/format.hpp"

namespace bsp::master {

/// Returns the style for the extension of `path`. Throws InputError if rows of the `usual` types cannot go there.
detail::TableStyle table_style_for(const std::filesystem::path& path, const detail::RecordType& usual,
                                   const io::WriteOptions& options);

/// Returns a sink for the records of detail::batches_of(). `output` must be empty, and outlive the sink.
std::unique_ptr<io::RecordSink> make_table_sink(io::AtomicFile& output, detail::TableStyle style,
                                                const io::WriteOptions& options);

}  // namespace bsp::master
