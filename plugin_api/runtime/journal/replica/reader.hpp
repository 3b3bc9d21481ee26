// A standby's end of the replica. It copies the entries to the standby's own SQLite file, watches
// the lease, and claims it. One thread at a time, and each call blocks.
#pragma once

#include "journal/journal_file.hpp"
#include "journal/replica/link.hpp"

namespace ackline::runtime {

class ReplicaReader {
 public:
  // It reads where the journal stands, and changes none of its files.
  ReplicaReader(const Services& services, const JournalSettings& journal, ReplicaLink link);

  // Reads the head, and the entries that the journal lacks. Throws if they are not for this
  // journal.
  void look();
  // Writes those to the journal, or a snapshot if they do not follow from it. Unless it is pressed,
  // it gathers entries for a moment. Returns whether the journal has all that the last look found.
  bool follow(JournalFile& file, bool is_pressed);

  // Once the last run's tail is applied. A power cut can leave a journal with less than it sent.
  void note_lost_tail() noexcept { lost_tail_ = true; }

  [[nodiscard]] const ReplicaHead& head() const noexcept { return head_; }
  [[nodiscard]] const ReplicaMark& mark() const noexcept { return mark_; }
  // No side can be active: the lease was given up, or this journal's last run held it.
  [[nodiscard]] bool is_vacant() const noexcept;
  // It has not been renewed for as long as it lasts, while the replica was answering.
  [[nodiscard]] bool has_expired() const noexcept;
  // The journal was only a follower, and the replica has lost some of what it followed.
  [[nodiscard]] bool outlived_replica() const noexcept { return is_ahead() && mark_.base != 0; }

  // After follow has returned true. Empty if the head has moved. With a lease, the reader is spent.
  std::optional<Lease> claim(const JournalFile& file, const ReplicaSettings& settings,
                             const AccountNames& accounts);
  [[nodiscard]] ReplicaLink& link() noexcept { return link_; }

 private:
  ReplicaLink::Page read(std::int32_t stream, std::uint64_t after_revision, std::uint64_t limit);
  void check_deployment() const;
  [[nodiscard]] bool is_ahead() const noexcept;
  [[nodiscard]] bool is_in_line() const noexcept;
  [[nodiscard]] bool is_own_claim() const noexcept;
  void load_snapshot(JournalFile& file);

  const Services& services_;
  ReplicaLink link_;
  std::string holder_;
  ReplicaMark mark_;
  bool has_history_ = false;
  bool lost_tail_ = false;
  std::uint64_t written_epoch_ = 0;  // If the journal's last run was the active side's.

  ReplicaHead head_;
  std::optional<std::int64_t> still_since_ns_;
  std::int64_t looked_ns_ = 0;
  std::vector<std::string> entries_;  // Read, and not yet in the journal.
  std::size_t entries_bytes_ = 0;
  std::uint64_t read_revision_ = 0;
  std::int64_t committed_ns_ = 0;
  std::uint64_t claim_ = 0;  // Of a claim whose answer was lost.
};

}  // namespace ackline::runtime
