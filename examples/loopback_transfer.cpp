// Sends one channel of an image over a loopback socket, in shuffled fragments, into a plane of its
// own. The receiver checks the signature and the CRC-32C. Then it all happens again, with one bit
// flipped on the way.
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <future>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "stridepack/stridepack.hpp"

namespace sp = stridepack;

namespace {

constexpr int pixels = 512 * 512;
constexpr int channels = 3;
constexpr int fragment_bytes = 1021;  // Most fragments end inside a float.

const sp::Options wire = {.checksum = sp::Checksum::crc32c, .encoding = sp::Encoding::external32};

template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

class Socket {
 public:
  Socket() : Socket(checked(socket(AF_INET, SOCK_STREAM, 0), "socket")) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  /// On a free port of the loopback interface.
  [[nodiscard]] sockaddr_in listen() const {
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof(address);
    checked(bind(descriptor_, reinterpret_cast<sockaddr*>(&address), size), "bind");
    checked(::listen(descriptor_, 1), "listen");
    checked(getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    return address;
  }

  void connect(const sockaddr_in& address) const {
    checked(::connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
            "connect");
  }

  [[nodiscard]] Socket accept() const {
    return Socket(checked(::accept(descriptor_, nullptr, nullptr), "accept"));
  }

  void send(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      bytes = bytes.subspan(checked(sent, "send"));
    }
  }

  void receive(std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t got = checked(recv(descriptor_, bytes.data(), bytes.size(), 0), "recv");
      if (got == 0) throw std::runtime_error("the sender has hung up");
      bytes = bytes.subspan(got);
    }
  }

  void send_number(std::uint64_t number) const { send(std::as_bytes(std::span(&number, 1))); }

  [[nodiscard]] std::uint64_t receive_number() const {
    std::uint64_t number = 0;
    receive(std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }

 private:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

/// The signature, then each fragment after its position, then the checksum.
void send_message(const Socket& socket, const sp::Datatype& type, const sp::ConstMemory& memory,
                  bool flip_a_bit) {
  sp::Packer packer(type, 1, memory, wire);
  std::vector<std::int64_t> positions;
  for (std::int64_t at = 0; at < packer.size(); at += fragment_bytes) positions.push_back(at);
  std::ranges::shuffle(positions, std::mt19937());

  socket.send_number(sp::signature(type));
  std::vector<std::byte> buffer(fragment_bytes);
  for (const std::int64_t position : positions) {
    packer.seek(position);
    const std::span fragment = std::span(buffer).first(packer.pack(buffer));
    if (flip_a_bit && position == 0) fragment[3] ^= std::byte{1};
    socket.send_number(position);
    socket.send(fragment);
  }
  socket.send_number(packer.checksum());
}

/// Returns whether the message came intact.
bool receive_message(const Socket& socket, const sp::Datatype& type, const sp::Memory& memory) {
  if (socket.receive_number() != sp::signature(type)) {
    throw std::runtime_error("the sender's elements are not those expected");
  }
  sp::Unpacker unpacker(type, 1, memory, wire);
  std::vector<std::byte> buffer(fragment_bytes);
  int fragments = 0;
  for (std::int64_t missing = unpacker.size(); missing > 0; ++fragments) {
    unpacker.seek(static_cast<std::int64_t>(socket.receive_number()));
    const std::int64_t length = std::min(std::ssize(buffer), unpacker.size() - unpacker.position());
    const std::span fragment = std::span(buffer).first(length);
    socket.receive(fragment);
    unpacker.unpack(fragment);
    missing -= length;
  }
  const std::uint64_t sent = socket.receive_number();
  const bool intact = unpacker.checksum() == sent;
  fmt::print("{} bytes in {} shuffled fragments: CRC-32C {:08x} sent, {:08x} received, {}\n",
             unpacker.size(), fragments, sent, unpacker.checksum(), intact ? "intact" : "damaged");
  return intact;
}

bool transfer(const std::vector<float>& image, std::vector<float>& plane, bool flip_a_bit) {
  const Socket listener;
  const Socket sender;
  sender.connect(listener.listen());
  // Declared before the receiver, whose closing ends a send that nobody reads.
  std::future<void> sending;
  const Socket receiver = listener.accept();
  sending = std::async(std::launch::async, [&] {
    send_message(sender, sp::vector(pixels, 1, channels, sp::float32), image, flip_a_bit);
  });
  const bool intact = receive_message(receiver, sp::contiguous(pixels, sp::float32), plane);
  sending.get();
  return intact;
}

}  // namespace

int main() try {
  std::vector<float> image(pixels * channels);
  std::iota(image.begin(), image.end(), 1.0F);
  std::vector<float> plane(pixels);

  if (!transfer(image, plane, false)) throw std::runtime_error("a sound message was rejected");
  for (int i = 0; i < pixels; ++i) {
    if (plane[i] != image[i * channels]) throw std::runtime_error("a pixel is wrong");
  }
  fmt::print("Again, with one bit flipped:\n");
  if (transfer(image, plane, true)) throw std::runtime_error("the flipped bit went unnoticed");
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  fmt::print(stderr, "loopback_transfer: {}\n", error.what());
  return EXIT_FAILURE;
}
