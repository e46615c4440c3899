# Gives minitest the options in TESTOPTS, where a script loads the tests and no Rake task passes them on.
TracePoint.new(:end) do |trace|
  next unless Object.const_defined?(:Minitest) && !Object.autoload?(:Minitest)
  next unless trace.self.equal?(::Minitest) && ::Minitest.respond_to?(:run)

  trace.disable
  ::Minitest.singleton_class.prepend(Module.new do
    def run(args = [])
      require "shellwords"
      options = ENV.delete("TESTOPTS").to_s.shellsplit # the tests' own child processes are left alone
      super(args + (options - args))
    end
  end)
end.enable
