// pmcapi for C++11 and later: a scoped region, an owning event set and the program's own counters.
// Link with -lpmcapi.
#ifndef PMCAPI_HPP
#define PMCAPI_HPP

#include <pmcapi.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
#if __cplusplus >= 201703L
#include <string_view>
#endif

namespace pmc
{

// A region from construction to the end of the scope, on the calling thread. It never throws, and
// `name` need not outlive the constructor. With PMC_NO_REGIONS defined it compiles to nothing.
class region
{
  public:
    explicit region(const char *name) noexcept : leave_count_(needs_end(pmc_region_begin(name)))
    {
    }
    explicit region(const std::string &name) noexcept : region(name.data(), name.size())
    {
    }
#if __cplusplus >= 201703L
    explicit region(std::string_view name) noexcept
        : region(name.empty() ? "" : name.data(), name.size())
    {
    }
#endif
    region(const region &) = delete;
    region &operator=(const region &) = delete;
    ~region()
    {
        pmc_region_leave(leave_count_);
    }

  private:
    region(const char *name, size_t length) noexcept
        : leave_count_(needs_end(pmc_region_begin_n(name, length)))
    {
    }
    static int needs_end(int result) noexcept
    {
        return result != PMC_EINVAL && result != PMC_ESTATE;
    }
    int leave_count_;
};

// what() is the message of pmc_last_error(), and code() is the PMC_E... code.
class error : public std::runtime_error
{
  public:
    explicit error(int result) : std::runtime_error(pmc_last_error()), code_(result)
    {
    }
    int code() const noexcept
    {
        return code_;
    }

  private:
    int code_;
};

// A handle of the counter `name`, which is the event "app::" + name. Copies refer to the same
// counter. The constructor throws pmc::error.
class counter
{
  public:
    // `unit` and `description` are those of struct pmc_counter_opts.
    explicit counter(const std::string &name, const char *unit = nullptr,
                     const char *description = nullptr)
    {
        const pmc_counter_opts opts = {sizeof opts, unit, description, nullptr, nullptr, 0};
        int result = pmc_counter_create(&handle_, name.c_str(), &opts);

        if (result < 0)
            throw error(result);
    }

    void add(uint64_t n = 1) const noexcept
    {
        pmc_counter_add(handle_, n);
    }
    pmc_counter *get() const noexcept
    {
        return handle_;
    }

  private:
    pmc_counter *handle_ = nullptr;
};

// Owns a pmc_set; it can be moved but not copied. Every failure throws pmc::error, and so does a
// value that is not counted, or is estimated without PMC_MULTIPLEX. details() returns such values
// with their status instead.
class set
{
  public:
    // `scope` and `flags` are those of struct pmc_set_opts.
    explicit set(const std::string &events = "", const char *scope = nullptr, unsigned flags = 0)
    {
        const pmc_set_opts opts = {sizeof opts, scope, nullptr, flags};
        pmc_set *created = nullptr;

        throw_if_error(pmc_set_create(&created, &opts));
        handle_.reset(created);
        if (!events.empty())
            add(events);
    }

    void add(const std::string &events)
    {
        throw_if_error(pmc_set_add(get(), events.c_str()));
        values_.resize(size());
    }
    void start()
    {
        throw_if_error(pmc_set_start(get()));
    }
    void reset()
    {
        throw_if_error(pmc_set_reset(get()));
    }

    // read() and stop() do not allocate. They return a buffer in the set, which the next call of
    // either overwrites.
    const std::vector<uint64_t> &read()
    {
        throw_if_error(pmc_set_read(get(), values_.data(), values_.size()));
        return values_;
    }
    const std::vector<uint64_t> &stop()
    {
        throw_if_error(pmc_set_stop(get(), values_.data(), values_.size()));
        return values_;
    }

    std::vector<pmc_value> details() const
    {
        std::vector<pmc_value> values(size());
        int result = pmc_set_read_detail(get(), values.data(), values.size());

        if (result != PMC_ESHARED && result != PMC_ENOTCOUNTED)
            throw_if_error(result);
        return values;
    }

    size_t size() const noexcept
    {
        return pmc_set_size(get());
    }
    const pmc_event_info &event(size_t index) const
    {
        if (index >= size())
            throw std::out_of_range("pmc::set::event: index is not less than size()");
        return *pmc_set_event(get(), index);
    }

    // The handle for other calls of the C API. Do not use it to add or remove events.
    pmc_set *get() const noexcept
    {
        return handle_.get();
    }

  private:
    struct deleter {
        void operator()(pmc_set *handle) const noexcept
        {
            pmc_set_destroy(handle);
        }
    };
    static void throw_if_error(int result)
    {
        if (result < 0)
            throw error(result);
    }
    std::unique_ptr<pmc_set, deleter> handle_;
    std::vector<uint64_t> values_;
};

} // namespace pmc

#endif
