// Writes the subscription request, and joins responses into batches.
#include "feed_dropcopy/protocol.hpp"

#include <boost/crc.hpp>
#include <protozero/pbf_writer.hpp>

namespace ackline::dropcopy {
namespace {

using Count = ep3::Binder::Count;
using Holds = ep3::Binder::Holds;

constexpr std::size_t max_batch_bytes = std::size_t{1} << 30;
constexpr std::string_view wrapper_tag = "ADRP";
constexpr std::size_t wrapper_bytes = 8;

// Pairs of a 4-byte partition and an 8-byte offset. Their byte order is not published.
bool is_offset_list(std::string_view token) {
  constexpr std::size_t pair_bytes = 12;
  constexpr std::string_view zeros("\0\0", 2);
  for (; token.size() >= pair_bytes; token.remove_prefix(pair_bytes)) {
    if (token.substr(0, 2) != zeros && token.substr(2, 2) != zeros) return false;
  }
  return token.empty();
}

}  // namespace

std::string feed_token(std::string_view exchange_token) {
  if (is_offset_list(exchange_token)) return std::string(exchange_token);
  boost::crc_32_type crc;
  crc.process_bytes(exchange_token.data(), exchange_token.size());
  std::string token(wrapper_tag);
  for (const int shift : {24, 16, 8, 0}) token += static_cast<char>(crc.checksum() >> shift);
  return token.append(exchange_token);
}

std::string_view exchange_token(std::string_view token) {
  if (is_offset_list(token)) return token;
  const std::string_view inner = token.substr(std::min(token.size(), wrapper_bytes));
  if (feed_token(inner) == token) return inner;
  sdk::fail(ACKLINE_FAILED_PRECONDITION, "the resume token is not the drop copy's, or is damaged; ",
            "it is left as it is, since discarding it would lose history");
}

Protocol::Protocol(ep3::Schema schema)
    : schema_(std::move(schema)),
      binder_(schema_),
      reader_(binder_),
      method_(binder_.method("CreateDropCopySubscription")),
      response_(schema_.types(), *method_.response) {
  if (!method_.path.empty() && !method_.server_streaming) {
    binder_.problem(method_.path, " does not return a stream");
  }
  symbols_number_ = request_field("symbols", Count::many);
  token_number_ = request_field("resume_token", Count::one);

  const sdk::MessageDescriptor& response = *method_.response;
  const auto list_of = [&](const ep3::Path& path, const sdk::MessageDescriptor& type) {
    if (!path.empty() && !type.name.empty() && path.back()->type_name != type.name) {
      binder_.problem(response.name, '.', path.back()->name, " is ", ep3::type_of(*path.back()),
                      ", but must be repeated ", type.name);
    }
    return response_.keep(path);
  };
  token_ = response_.keep(binder_.essential_field(response, "resume_token", Holds::text));
  executions_ =
      list_of(binder_.essential_field(response, "executions", Holds::message, Count::many),
              reader_.execution_type());
  rejects_ = list_of(binder_.field(response, "cancel_rejects", Holds::message, Count::many),
                     reader_.cancel_reject_type());
  count_ = counter("batch_count");
  // It is only a check on the count, so a schema may do without it.
  if (!binder_.find_field(response, "batch_index").empty()) {
    index_ = counter("batch_index");
  }
  response_.seal();
  binder_.finish();
}

std::uint32_t Protocol::request_field(std::string_view name, Count count) {
  const ep3::Path path = binder_.essential_field(*method_.request, name, Holds::text, count);
  if (path.size() > 1) binder_.problem(method_.request->name, " must hold ", name, " directly");
  return path.empty() ? 0 : path.front()->number;
}

Protocol::Counter Protocol::counter(std::string_view name) {
  const ep3::Path path = binder_.field(*method_.response, name, Holds::integer);
  if (path.empty()) return {};
  return {response_.keep(path), ep3::Number(binder_, *path.back())};
}

std::int64_t Protocol::read(const Counter& counter) const {
  return counter.form.read_int64(fields_[counter.slot].value);
}

ackline_feed_schema Protocol::schema() const noexcept {
  return schema_.describe(reader_.execution_type().name, reader_.cancel_reject_type().name);
}

std::string Protocol::begin(std::span<const std::string> symbols, std::string_view exchange_token) {
  open_ = {};
  std::string request;
  protozero::pbf_writer writer(request);
  for (const std::string& symbol : symbols) writer.add_string(symbols_number_, symbol);
  if (!exchange_token.empty()) {
    writer.add_bytes(token_number_, exchange_token.data(), exchange_token.size());
  }
  return request;
}

std::optional<Batch> Protocol::add(std::string response) {
  const std::int64_t place = std::ssize(open_.responses);
  open_.bytes += sizeof(Batch) + response.size();
  response_.read(open_.responses.emplace_back(std::move(response)), fields_);
  const std::int64_t count = std::max<std::int64_t>(1, read(count_));
  const std::int64_t index = index_.slot == ep3::absent_slot ? place : read(index_);
  if (place == 0) open_count_ = count;
  if (count != open_count_ || index != place) {
    sdk::fail(ACKLINE_DATA_LOSS, "the drop copy sent batch_index ", index, " of batch_count ",
              count, " where ", place, " of ", open_count_, " was due");
  }
  for (const ep3::Piece& native : fields_.list(executions_)) {
    open_.executions.push_back(reader_.execution(native.bytes));
    open_.bytes += sizeof(ackline_execution);
  }
  for (const ep3::Piece& native : fields_.list(rejects_)) {
    open_.cancel_rejects.push_back(reader_.cancel_reject(native.bytes));
    open_.bytes += sizeof(ackline_cancel_reject);
  }
  if (open_.bytes > max_batch_bytes) {
    sdk::fail(ACKLINE_DATA_LOSS, "one drop-copy batch exceeds ", max_batch_bytes, " bytes");
  }
  if (fields_[token_].value != 0) open_.exchange_token = fields_[token_].text();
  if (place + 1 < count) return std::nullopt;
  return std::exchange(open_, {});
}

}  // namespace ackline::dropcopy
