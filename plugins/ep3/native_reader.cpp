// Binds the flat views straight to the native messages.
#include "ep3/native_reader.hpp"

namespace ackline::ep3 {
namespace {

Locate in(Layout& layout, From from) {
  return [&layout, from](const Path& path) { return Ref{from, layout.keep(path)}; };
}

}  // namespace

NativeReader::NativeReader(Binder& binder)
    : execution_type_(binder.message("Execution")),
      reject_type_(binder.message("CancelReject")),
      execution_(binder.types(), execution_type_),
      reject_(binder.types(), reject_type_) {
  const Path order = binder.essential_field(execution_type_, "order", Binder::Holds::message);
  order_type_ = &binder.message_at(order);
  order_ = Layout(binder.types(), *order_type_);
  order_slot_ = execution_.keep(order);
  execution_view_ = {binder, execution_type_, in(execution_, From::own)};
  order_view_ = {binder, *order_type_, in(order_, From::order)};
  last_transact_time_ =
      bind_time(binder, *order_type_, "last_transact_time", in(order_, From::order));
  reject_view_ = {binder, reject_type_, in(reject_, From::own)};
  execution_.seal();
  order_.seal();
  reject_.seal();
}

ackline_execution NativeReader::execution(std::string_view native) {
  execution_.read(native, own_fields_);
  if (own_fields_[order_slot_].data == nullptr) {
    sdk::fail(ACKLINE_DATA_LOSS, execution_type_.name, ".order is missing");
  }
  order_.clear(order_fields_);
  for (const Piece& piece : own_fields_.list(order_slot_)) order_.merge(piece.bytes, order_fields_);
  Sources sources;
  sources.set(From::own, own_fields_);
  sources.set(From::order, order_fields_);
  ackline_execution view{};
  order_view_.fill(sources, view);
  execution_view_.fill(sources, view);
  view.partition = -1;
  view.native = sdk::str(native);
  return view;
}

ackline_execution NativeReader::order(std::string_view native) {
  order_.read(native, order_fields_);
  Sources sources;
  sources.set(From::own, order_fields_);  // For the slot that is never filled.
  sources.set(From::order, order_fields_);
  ackline_execution view{};
  order_view_.fill(sources, view);
  view.transact_unix_ns = last_transact_time_.unix_ns(sources);
  view.partition = -1;
  view.native = sdk::str(native);
  return view;
}

ackline_cancel_reject NativeReader::cancel_reject(std::string_view native) {
  reject_.read(native, own_fields_);
  Sources sources;
  sources.set(From::own, own_fields_);
  ackline_cancel_reject view{};
  reject_view_.fill(sources, view);
  view.native = sdk::str(native);
  return view;
}

}  // namespace ackline::ep3
