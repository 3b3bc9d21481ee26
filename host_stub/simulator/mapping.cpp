// Reads a mapping file, and checks its names against the schema.
#include "simulator/mapping.hpp"

#include <ackline/sdk/config.hpp>

#include "connamara/ep3/books/v1beta1/books.pb.h"
#include "connamara/ep3/v1beta1/api.pb.h"
#include "connamara/ep3/wire/v1beta1/wire.pb.h"

namespace ackline::sim {
namespace {

namespace protobuf = google::protobuf;

Mapping::Names read_messages(sdk::Config keys) {
  using namespace connamara::ep3;
  Mapping::Names names;
  for (const protobuf::Descriptor* type :
       {wire::v1beta1::TransactionEvent::descriptor(), books::v1beta1::BookEvent::descriptor(),
        orders::v1beta1::OrderEvent::descriptor(), v1beta1::Execution::descriptor(),
        v1beta1::CancelReject::descriptor()}) {
    names[full_name_of(type)] = keys.text(name_of(type), full_name_of(type));
  }
  keys.finish();
  return names;
}

Mapping::Names read_methods(sdk::Config keys) {
  const auto& api = *connamara::ep3::v1beta1::InsertOrderRequest::descriptor()->file();
  Mapping::Names names;
  for (int i = 0; i < api.service_count(); ++i) {
    const protobuf::ServiceDescriptor& service = *api.service(i);
    for (int j = 0; j < service.method_count(); ++j) {
      const std::string name = name_of(service.method(j));
      const std::string path = keys.text(name, full_name_of(&service) + '/' + name);
      names[name] = path.starts_with('/') ? path : '/' + path;
    }
  }
  keys.finish();
  return names;
}

std::map<std::string, Mapping::Names> read_names(sdk::Config by_type) {
  std::map<std::string, Mapping::Names> all;
  for (const std::string& type : by_type.keys()) {
    sdk::Config names = by_type.section(type);
    for (const std::string& ours : names.keys()) {
      std::string& theirs = all[type][ours];
      if (!names.has(ours)) continue;
      theirs = names.text(ours);
      if (theirs.empty()) names.refuse(ours, "is empty; if there is none, write null");
    }
  }
  return all;
}

}  // namespace

FieldPath follow(const protobuf::Descriptor& message, std::string_view dotted) {
  FieldPath path;
  for (const protobuf::Descriptor* inside = &message; inside != nullptr;) {
    const std::string name(dotted.substr(0, dotted.find('.')));
    const protobuf::FieldDescriptor* field = inside->FindFieldByName(name);
    if (field == nullptr) break;
    path.push_back(field);
    if (name.size() == dotted.size()) return path;
    dotted.remove_prefix(name.size() + 1);
    inside = field->is_repeated() ? nullptr : field->message_type();
  }
  return {};
}

Mapping Mapping::parse(std::string_view text) try {
  sdk::Config file(sdk::parse_object(text, "the mapping file"), "mapping.", "");
  Mapping mapping;
  mapping.messages = read_messages(file.section("messages"));
  mapping.methods = read_methods(file.section("methods"));
  mapping.fields = read_names(file.section("fields"));
  mapping.values = read_names(file.section("values"));
  for (const std::string& name : file.texts("never_set")) mapping.never_set.insert(name);
  const std::map<std::string, std::int64_t> units = {
      {"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}};
  sdk::Config times = file.section("times");
  for (const std::string& name : times.keys()) {
    const auto unit = units.find(times.text(name));
    if (unit == units.end()) times.refuse(name, "must be one of: ns, us, ms, s");
    mapping.unit_ns[name] = unit->second;
  }
  sdk::Config flags = file.section("flags");
  for (const std::string& type : flags.keys()) {
    sdk::Config keys = flags.section(type);
    const Flag& flag = mapping.flags[type] = {keys.texts("true"), keys.texts("false")};
    keys.finish();
    if (flag.yes.empty() || flag.no.empty()) flags.refuse(type, "needs values for true and false");
  }
  file.finish();
  return mapping;
} catch (const sdk::Error& error) {
  throw std::invalid_argument(error.what());
}

void Mapping::check(const protobuf::DescriptorPool& pool, std::set<std::string>& causes) const {
  const auto need = [&](bool found, std::string_view kind, const std::string& name) {
    if (!found) causes.insert(sdk::cat("the mapping names the missing ", kind, ' ', name));
  };
  const auto need_value = [&](const std::string& type, const std::string& name) {
    const protobuf::EnumDescriptor* found = pool.FindEnumTypeByName(type);
    need(found != nullptr, "enum", type);
    if (found == nullptr || name.empty()) return;
    need(found->FindValueByName(name) != nullptr, "value", type + '.' + name);
  };
  for (const auto& [type, names] : fields) {
    const protobuf::Descriptor* found = pool.FindMessageTypeByName(type);
    need(found != nullptr, "message", type);
    for (const auto& [ours, theirs] : names) {
      if (found == nullptr || theirs.empty()) continue;
      need(!follow(*found, theirs).empty(), "field", sdk::cat(type, '.', theirs));
    }
  }
  for (const auto& [type, names] : values) {
    for (const auto& [ours, theirs] : names) need_value(type, theirs);
  }
  for (const auto& [type, flag] : flags) {
    for (const std::string& name : flag.yes) need_value(type, name);
    for (const std::string& name : flag.no) need_value(type, name);
  }
  for (const std::string& name : never_set) {
    need(pool.FindFieldByName(name) != nullptr, "field", name);
  }
  for (const auto& [name, unit] : unit_ns) {
    need(pool.FindFieldByName(name) != nullptr, "field", name);
  }
}

std::optional<std::string> Mapping::field(const protobuf::Descriptor& message,
                                          const std::string& ours) const {
  const auto names = fields.find(full_name_of(&message));
  if (names == fields.end() || !names->second.contains(ours)) return std::nullopt;
  return names->second.at(ours);
}

}  // namespace ackline::sim
