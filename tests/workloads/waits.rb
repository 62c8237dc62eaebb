# Threads that compete for the GVL, and others that wait for something else.
def compute = loop { 1000.times { |i| i * i } }
def wait_for_input = IO.pipe.then { |reader, writer| reader.read(1) && writer }
def wait_for_queue = Queue.new.pop
def wait_for_time = sleep(1000)

threads = %i[wait_for_input wait_for_queue wait_for_time].map { |name| Thread.new { send(name) } }
Thread.pass until threads.all?(&:stop?)
3.times { Thread.new { compute } }
puts "started"
$stdout.flush
threads.first.join
