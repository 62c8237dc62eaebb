# Makes HTML documentation of some of Ruby's library again and again, until the file "stop" exists.
# It prints a line after each round.
require "rdoc/rdoc"

library = RbConfig::CONFIG["rubylibdir"]
sources = %w[time.rb tempfile.rb ipaddr.rb].map { |name| File.join(library, name) }
$stdout.sync = true
until File.exist?("stop")
  RDoc::RDoc.new.document(["--quiet", "--force-update", "--root", library, "--op", "rdoc-output", *sources])
  FileUtils.rm_r("rdoc-output")
  puts "round"
end
