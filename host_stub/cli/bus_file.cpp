// A capture in the place of a broker: each partition begins at its first line, and has no end.
#include "bus_file.hpp"

namespace ackline::cli {
namespace {

bus::Options read_options(sdk::Config& keys) {
  bus::Options options = bus::Options::read(keys);
  options.reset_to_live_edge = false;  // A file has none.
  keys.finish();
  return options;
}

}  // namespace

sdk::Config bus_file_keys(const BusFileOptions& options, boost::json::object keys) {
  using boost::json::object;
  if (!options.schema.empty()) keys["schema"] = object{{"descriptor_set", options.schema}};
  if (!keys["schema"].is_object()) keys["schema"] = object{{"stand_in", true}};
  if (!options.mapping.empty()) keys["schema"].get_object()["mapping"] = options.mapping;
  if (!options.chunk_headers.empty()) keys["chunk_headers"] = options.chunk_headers;
  if (!options.symbols.empty()) {
    keys["symbols"] = boost::json::array(options.symbols.begin(), options.symbols.end());
  }
  return {std::move(keys), "", ""};
}

BusFile::BusFile(const std::string& path, sdk::Config keys, std::string_view token)
    : lines_(path), synthesizer_(ep3::Schema::load(keys)), bus_(read_options(keys), synthesizer_) {
  if (!token.empty()) bus_.resume(bus::decode_token(token));
}

bool BusFile::next() {
  while (pending_ || read_record()) {
    const bool has_batch = bus_.accept(record_->view());
    pending_ = false;
    if (has_batch) return true;
  }
  return false;
}

bool BusFile::read_record() {
  if (!lines_.next()) return false;
  try {
    record_.emplace(lines_.line());
  } catch (const sdk::Error& error) {
    lines_.refuse(error.what());
  }
  const bus::Record record = record_->view();
  std::vector<std::int64_t>& offsets = offsets_[record.partition];
  const bool first = offsets.empty();
  if (first || record.offset > offsets.back()) {
    offsets.push_back(record.offset);
  } else if (!std::ranges::binary_search(offsets, record.offset)) {
    // The pipeline would drop it as a record fetched twice.
    lines_.refuse(sdk::cat("offset ", record.offset, " comes after offset ", offsets.back(),
                           " of partition ", record.partition, "; sort the file by offset"));
  }
  pending_ = true;
  if (!first) return true;
  if (!bus_.knows(record.partition)) bus_.add_partition(record.partition, record.offset);
  const bus::Extent extent{record.offset, INT64_MAX};
  if (const auto gap = bus_.attach(record.partition, extent)) {
    throw sdk::Error(ACKLINE_OUT_OF_RANGE, *gap);
  }
  return true;
}

}  // namespace ackline::cli
